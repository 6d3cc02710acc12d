create or replace function p8_core.store_delegates(_agent text, _delegates json) returns void
language sql as $$
  delete from p8_core.delegates where agent = _agent;
  insert into p8_core.delegates (agent, delegate) select _agent, json_array_elements_text(_delegates);
$$;

-- Those that are open to the caller, in a fixed order, so that the prompt's prefix can be cached.
create or replace function p8_core.delegates_of(_agent text) returns json
language plpgsql stable as $$
begin
  return (
    select coalesce(json_agg(
      json_build_object('name', d.name, 'description', left(v.compiled ->> 'prompt', 300)) order by d.name collate "C"
    ), '[]')
    from p8_core.delegates link
    join p8_core.definitions d on (d.kind, d.name) = ('agent', link.delegate)
    join p8_core.definition_versions v on v.id = d.version_id
    where link.agent = _agent and p8_core.may_use(d.roles)
  );
end $$;

-- The turn that answers a delegating call, from an earlier attempt or new. `_call` is {branch, id, key}.
create or replace function p8_core.open_delegate_turn(_step p8_core.open_steps, _call json, _agent text, _question json)
returns p8_core.turns
language plpgsql as $$
declare
  -- With the depth limit alone, agents that each call several others would multiply without a useful bound.
  max_turns constant int := 50;
  parent p8_core.turns := p8_core.turn_of(_step, _call ->> 'branch');
  opened p8_core.turns;
  lane int := 1;
begin
  perform from p8_core.sessions where id = parent.session_id for no key update;
  select * into opened from p8_core.turns t
  where (t.run_id, t.step_no, t.item) = (_step.run_id, _step.step_no, _step.item) and t.parent_call_key = _call ->> 'key';
  if opened.status = 'abandoned' then
    perform p8_core.refuse(400, 'its turn ended without an answer');
  elsif found then
    return opened;
  elsif max_turns <= (
    select count(t.parent_call_key) from p8_core.turns t
    where t.run_id = _step.run_id
      and ((t.step_no, t.item) = (_step.step_no, _step.item) or (p8_core.run_of(_step.run_id)).kind = 'plan')
  ) then
    perform p8_core.refuse(400, format('the limit of %s delegated turns has been reached; answer with what you have', max_turns));
  end if;

  -- A branch has one turn at a time, so calls that run beside the first each take a branch of their own.
  opened := parent;
  loop
    opened.branch := parent.branch || '/' || concat_ws('~', _agent, nullif(lane, 1));
    exit when not exists (
      select from p8_core.turns t where (t.session_id, t.branch) = (parent.session_id, opened.branch) and t.status = 'open'
    );
    lane := lane + 1;
  end loop;

  opened.agent := _agent;
  opened.parent_branch := parent.branch;
  opened.parent_turn := parent.turn;
  opened.parent_call_id := _call ->> 'id';
  opened.parent_call_key := _call ->> 'key';
  return p8_core.insert_turn(opened, _question);
end $$;

-- A delegate that has failed is not tried again, since its caller is told.
create or replace function p8_core.abandon_delegate_turn(_lease text, _call_key text) returns void
language plpgsql security definer as $$
declare
  step p8_core.open_steps := p8_core.hold_lease(_lease);
begin
  perform p8_core.abandon(t) from p8_core.turns t
  where (t.run_id, t.step_no, t.item) = (step.run_id, step.step_no, step.item)
    and t.parent_call_key = _call_key and t.status = 'open';
end $$;

grant execute on function p8_core.abandon_delegate_turn to p8_runner;
