-- The owner's session with this id or name, which is made if there is none.
-- Lock order: the step's row, then its session.
create or replace function p8_core.lock_session(_step p8_core.open_steps, _session text) returns uuid
language plpgsql as $$
declare
  session_id uuid;
begin
  loop
    select s.id into session_id from p8_core.sessions s
    where (s.tenant_id, s.owner_id) = (_step.tenant_id, _step.owner_id)
      and (s.name = _session or s.id = p8_core.uuid_or_null(_session))
    order by s.name = _session limit 1
    for no key update;
    if not found then
      insert into p8_core.sessions (tenant_id, owner_id, created_at, name)
      values (_step.tenant_id, _step.owner_id, p8_core.now(), _session)
      on conflict do nothing
      returning id into session_id;
    end if;
    if session_id is not null then
      return session_id;
    end if;
  end loop;
end $$;

create or replace function p8_core.uuid_or_null(_text text) returns uuid
language sql immutable
return case when _text ~* '^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$' then _text::uuid end;

grant execute on function p8_core.uuid_or_null to p8_api;

-- The step's turn, from an earlier attempt or new. Null while another step's turn has the branch.
create or replace function p8_core.open_turn(
  _step p8_core.open_steps, _session text, _branch text, _agent text, _question json
) returns p8_core.turns
language plpgsql as $$
declare
  session uuid := p8_core.lock_session(_step, _session);
  opened p8_core.turns;
  other p8_core.turns;
begin
  select * into opened from p8_core.turns t
  where (t.run_id, t.step_no, t.item) = (_step.run_id, _step.step_no, _step.item) and t.status <> 'abandoned';
  if found then
    return opened;
  end if;

  select * into other from p8_core.turns t where (t.session_id, t.branch) = (session, _branch) and t.status = 'open';
  if found then
    if exists (
      select from p8_core.open_steps s
      where (s.run_id, s.step_no, s.item) = (other.run_id, other.step_no, other.item) and s.state <> 'aborting'
    ) then
      return null;
    end if;
    -- Its step was cancelled, or has failed.
    perform p8_core.abandon(other);
  end if;

  insert into p8_core.turns (session_id, tenant_id, owner_id, run_id, step_no, item, turn, branch, agent)
  values (
    session, _step.tenant_id, _step.owner_id, _step.run_id, _step.step_no, _step.item,
    p8_core.last_position(session, _branch) + 1, _branch, _agent
  )
  returning * into opened;
  perform p8_core.append_messages(opened, json_build_array(_question));
  return opened;
end $$;
