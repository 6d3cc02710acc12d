-- The caller's own session with this name or id, as p8_core.lock_session would find it.
create or replace function p8_core.own_session(_session text) returns uuid
language sql stable
return p8_core.session_of(p8.tenant_id(), p8.user_id(), _session);

-- The last turn of an AG-UI thread, if it has one. `asked` is what the client called its question, and `run` is null
-- once the run has been pruned.
create or replace function p8_core.last_turn(_agent text, _session text) returns json
language plpgsql stable as $$
begin
  if not exists (select from p8_core.definitions where (kind, name) = ('agent', _agent)) then
    perform p8_core.refuse(404, format('there is no agent named %s', to_json(left(_agent, 200))));
  end if;
  return (
    select json_build_object(
      'turn', p8_core.turn_id(t), 'run', run.id, 'asked', run.input -> 'asked', 'text', question.content -> 'text',
      'waits', run.status = 'running' and json_array_length(p8_core.open_approvals(run.id)) > 0
    )
    from p8_core.turns t
    join p8_core.messages question on (question.session_id, question.branch, question.position) = (t.session_id, t.branch, t.turn)
    left join p8_core.runs run on run.id = t.run_id
    where (t.session_id, t.branch) = ((select p8_core.own_session(_session)), 'main')
    order by t.turn desc limit 1
  );
end $$;

-- The last whole turns of a thread, of about `_limit` messages. With `_run_id`, up to the question of that run.
create or replace function p8_core.thread_history(_session text, _limit int, _run_id uuid default null) returns json
language plpgsql stable as $$
declare
  session uuid := p8_core.own_session(_session);
  last int := coalesce(
    (select min(turn) from p8_core.turns where (run_id, session_id, branch) = (_run_id, session, 'main')),
    (select max(position) from p8_core.messages where (session_id, branch) = (session, 'main'))
  );
  first int := (select turn from p8_core.messages where (session_id, branch, position) = (session, 'main', greatest(last - _limit, 1)));
begin
  return (
    select coalesce(json_agg(json_build_object(
      'turn', p8_core.turn_id(t), 'index', m.position - m.turn, 'message', m.content,
      'asked', (select input -> 'asked' from p8_core.runs where m.position = m.turn and id = t.run_id)
    ) order by m.position), '[]')
    from p8_core.messages m
    join p8_core.turns t using (session_id, branch, turn)
    where (m.session_id, m.branch) = (session, 'main') and m.position between first and last
  );
end $$;

grant execute on function p8_core.own_session, p8_core.last_turn, p8_core.thread_history to p8_api;
