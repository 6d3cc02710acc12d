call p8_core.protect('p8_core.sessions');
call p8_core.protect('p8_core.turns');
call p8_core.protect('p8_core.messages');

create or replace view p8.sessions with (security_invoker) as
select id, name, owner_id, created_at from p8_core.sessions;

-- Without the parts that only the model may read.
create or replace view p8.messages with (security_invoker) as
select
  m.session_id, m.branch, m.position, t.run_id, t.agent, m.role::text,
  c.text, c.calls, c.call_id, c.is_error, c.model, c.usage, m.created_at
from p8_core.messages m
join p8_core.turns t using (session_id, branch, turn)
cross join json_to_record(m.content) c (text text, calls json, call_id text, is_error boolean, model text, usage json);

grant select on p8.sessions, p8.messages to p8_caller;

-- `_after` is the id of the last session of the page before.
create or replace function p8_core.list_sessions(_limit int, _after uuid default null, _agents jsonb default null) returns json
language plpgsql stable as $$
declare
  before timestamptz := coalesce((select created_at from p8.sessions where id = _after), 'infinity');
begin
  return (
    select p8_core.page(array_agg(to_json(s)), array_agg(s.id::text), _limit)
    from (
      select * from p8.sessions
      where (_after is null or (created_at, id) < (before, _after))
        and (_agents is null or p8_core.session_in_reach(id, _agents))
      order by created_at desc, id desc limit _limit + 1
    ) s
  );
end $$;

-- `_session` is an id, or the name of one of the caller's own.
create or replace function p8_core.find_session(_session text) returns uuid
language plpgsql stable as $$
declare
  session uuid := coalesce(
    (select id from p8_core.sessions where id = p8_core.uuid_or_null(_session)),
    (select id from p8_core.sessions where (tenant_id, owner_id, name) = (p8.tenant_id(), p8.user_id(), _session))
  );
begin
  if session is null then
    perform p8_core.refuse(404, 'there is no such session');
  end if;
  return session;
end $$;

-- Positions have no gaps, so a page is a range of them.
create or replace function p8_core.list_messages(_session text, _limit int, _after int default 0, _branch text default 'main')
returns json
language plpgsql stable as $$
declare
  session uuid := p8_core.find_session(_session);
  last bigint := _after::bigint + _limit;
begin
  return (
    select p8_core.page(
      array_agg(json_strip_nulls(to_json(m)) order by m.position), array_agg(m.position::text order by m.position), _limit
    )
    from p8.messages m
    where (m.session_id, m.branch) = (session, _branch) and m.position > _after and m.position <= last + 1
  );
end $$;

-- The session of a run that is one turn, and the tokens that its model calls took, its delegates' and its plans' too.
create or replace function p8_core.turn_summary(_run_id uuid) returns json
language plpgsql stable as $$
begin
  return (
    select json_build_object(
      'session', min(t.session_id::text) filter (where t.run_id = _run_id),
      'usage', json_build_object(
        'input_tokens', coalesce(sum(u.input_tokens), 0),
        'cached_input_tokens', coalesce(sum(u.cached_input_tokens), 0),
        'output_tokens', coalesce(sum(u.output_tokens), 0),
        'model_calls', count(u.input_tokens)
      )
    )
    from p8_core.turns t
    join p8_core.messages m on (m.session_id, m.branch, m.turn) = (t.session_id, t.branch, t.turn) and m.position >= t.turn
    left join json_to_record(m.content -> 'usage') u (input_tokens bigint, cached_input_tokens bigint, output_tokens bigint) on true
    where t.run_id = any (_run_id || array(select id from p8_core.runs where parent_id = _run_id))
  );
end $$;

grant execute on function p8_core.list_sessions, p8_core.find_session, p8_core.list_messages, p8_core.turn_summary to p8_api;
