-- For begin_turn: the skills that the agent carries and the caller may use, in the agent's order.
create or replace function p8_core.skills_of(_agent json) returns json
language plpgsql stable as $$
begin
  if coalesce(json_array_length(_agent -> 'skills'), 0) = 0 then
    return '[]';
  end if;
  return (
    select coalesce(json_agg(v.compiled order by n), '[]')
    from json_array_elements_text(_agent -> 'skills') with ordinality as carried (name, n)
    join p8_core.definitions d on (d.kind, d.name) = ('skill', carried.name)
    join p8_core.definition_versions v on v.id = d.version_id
    where d.roles is null or p8_core.may_use(d.roles)
  );
end $$;

-- For begin_turn: [{server, values}], with the references in `bind` resolved for the run's owner.
create or replace function p8_core.bindings_of(_agent json, _step p8_core.open_steps) returns json
language plpgsql as $$
begin
  return (
    select coalesce(json_agg(json_build_object(
      'server', server, 'values', p8_core.render(bind, p8_core.run_of(_step.run_id), _step.step_no, _step.item)::json
    )), '[]')
    from json_to_recordset(_agent -> 'tools') choice (server text, bind jsonb)
    where bind is not null
  );
end $$;

create or replace function p8_core.is_first_save(_lease text, _idempotency_key text) returns boolean
language plpgsql security definer as $$
begin
  insert into p8_core.saves values ((p8_core.hold_lease(_lease)).run_id, _idempotency_key) on conflict do nothing;
  return found;
end $$;

-- The tool `save`, under the policies of the run's owner. Null when an earlier attempt made this call, and ended before
-- it could record the result.
create or replace function p8_core.save_once(_lease text, _idempotency_key text, _entity text, _records jsonb) returns int
language plpgsql as $$
begin
  return case when p8_core.is_first_save(_lease, _idempotency_key) then p8.save_records(_entity, _records) end;
end $$;

grant execute on function p8_core.is_first_save, p8_core.save_once to p8_runner;
