-- The owner's session with this id or name, which is made if there is none.
-- Lock order: the step's row, then its session.
create or replace function p8_core.lock_session(_step p8_core.open_steps, _session text) returns uuid
language plpgsql as $$
declare
  session_id uuid;
begin
  loop
    session_id := p8_core.session_of(_step.tenant_id, _step.owner_id, _session);
    if session_id is not null then
      select s.id into session_id from p8_core.sessions s where s.id = session_id for no key update;
    end if;
    if session_id is null then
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

-- A user's session with this id, or else this name. Two lookups, since an OR would read all of that user's sessions.
create or replace function p8_core.session_of(_tenant_id uuid, _owner_id uuid, _session text) returns uuid
language plpgsql stable as $$
declare
  given_id uuid := p8_core.uuid_or_null(_session);
  session p8_core.sessions;
begin
  if given_id is not null then
    select * into session from p8_core.sessions where id = given_id;
  end if;
  if session.owner_id is distinct from _owner_id then
    select * into session from p8_core.sessions where tenant_id = _tenant_id and owner_id = _owner_id and name = _session;
  end if;
  return session.id;
end $$;

grant execute on function p8_core.uuid_or_null, p8_core.session_of to p8_api;

-- Stores a turn at the end of its branch, with its question. Under its session's lock.
create or replace function p8_core.insert_turn(_turn p8_core.turns, _question json) returns p8_core.turns
language plpgsql as $$
begin
  _turn.turn := p8_core.last_position(_turn.session_id, _turn.branch) + 1;
  _turn.status := 'open';
  insert into p8_core.turns values (_turn.*);
  perform p8_core.append_messages(_turn, json_build_array(_question));
  return _turn;
end $$;

-- The step's turn, from an earlier attempt or new, or else the seconds after which to ask for the session again.
create or replace function p8_core.open_turn(
  _step p8_core.open_steps, _session text, _agent text, _question json, out opened p8_core.turns, out busy_for float8
)
language plpgsql as $$
declare
  session uuid := p8_core.lock_session(_step, _session);
  other p8_core.turns;
  holder p8_core.open_steps;
begin
  select * into opened from p8_core.turns t
  where (t.run_id, t.step_no, t.item) = (_step.run_id, _step.step_no, _step.item)
    and t.parent_branch is null and t.status <> 'abandoned';
  if found then
    return;
  end if;

  select * into other from p8_core.turns t where (t.session_id, t.branch) = (session, 'main') and t.status = 'open';
  if found then
    select * into holder from p8_core.open_steps s
    where (s.run_id, s.step_no, s.item) = (other.run_id, other.step_no, other.item) and s.state <> 'aborting';
    if not found then
      -- Its step was cancelled, or has failed. Its delegates' turns end with it.
      perform p8_core.abandon(t) from p8_core.turns t where t.session_id = session and t.status = 'open';
    end if;
  end if;

  busy_for := p8_core.wait_for_session(_step, session, holder);
  if busy_for is null then
    select session, _step.tenant_id, _step.owner_id, _step.run_id, _step.step_no, _step.item, 'main', _agent
    into opened.session_id, opened.tenant_id, opened.owner_id, opened.run_id, opened.step_no, opened.item, opened.branch, opened.agent;
    opened := p8_core.insert_turn(opened, _question);
  end if;
end $$;
