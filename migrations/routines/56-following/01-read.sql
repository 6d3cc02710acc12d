create or replace function p8_core.turn_id(_turn p8_core.turns) returns text
language sql stable
return concat_ws('/', _turn.session_id, _turn.branch, _turn.turn);

-- The messages of a run's turns in the order of telling: step by step, with a delegate's turn just before the result of
-- its call. `_seen` has the index of the last message that the reader has of each turn. A matrix's turns are left out.
create or replace function p8_core.messages_after(_run_id uuid, _seen jsonb, _limit int) returns json
language plpgsql stable as $$
begin
  return (
    with recursive own as (
      select t as whole, t.*, question.created_at from p8_core.turns t
      join p8_core.messages question on (question.session_id, question.branch, question.position) = (t.session_id, t.branch, t.turn)
      where t.run_id = _run_id and t.item = -1
    ), nested as (
      select own.whole, s.id as step, '[]'::jsonb as via,
        array[row_number() over (order by s.started_at, s.position, own.turn)] as path
      from own join p8.steps s on (s.run_id, s.position) = (_run_id, own.step_no)
      where own.parent_call_id is null
      union all
      select own.whole, parent.step, parent.via || jsonb_build_object('call_id', own.parent_call_id, 'agent', own.agent),
        parent.path || array[coalesce((
          select min(result.position) - 1 from p8_core.messages result
          where (result.session_id, result.branch, result.turn) = (own.session_id, own.parent_branch, own.parent_turn)
            and result.position > own.parent_turn and result.created_at >= own.created_at
            and result.content ->> 'call_id' = own.parent_call_id
        ), 2147483647), row_number() over (order by own.created_at)]
      from nested parent
      join own on (own.session_id, own.parent_branch, own.parent_turn)
        = ((parent.whole).session_id, (parent.whole).branch, (parent.whole).turn)
    )
    select coalesce(json_agg(json_build_object(
      'step', step, 'turn', id, 'index', position - turn, 'via', via, 'message', content
    ) order by place), '[]')
    from (
      select n.step, n.via, id, m.position, m.turn, m.content, n.path || m.position::bigint as place
      from nested n
      cross join p8_core.turn_id(n.whole) as id
      join p8_core.messages m on (m.session_id, m.branch, m.turn) = ((n.whole).session_id, (n.whole).branch, (n.whole).turn)
        and m.position > (n.whole).turn + coalesce((_seen ->> id)::int, -1)
      order by place limit _limit
    ) page
  );
end $$;

-- A Reading of packages/engine/following/updates.ts, from one snapshot. Without `_seen` it has no steps or messages.
create or replace function p8_core.follow_run(_run_id uuid, _seen jsonb default null, _limit int default null) returns json
language plpgsql stable as $$
declare
  run p8.runs;
begin
  select * into run from p8.runs where id = _run_id;
  if not found then
    perform p8_core.refuse(404, format('there is no run %s', _run_id));
  end if;

  return json_build_object(
    'run', run.id, 'kind', run.kind, 'status', run.status, 'output', run.output, 'error', run.error,
    'over', run.finished_at is not null and run.compensation <> 'running',
    'approvals', case when run.status = 'waiting' then p8_core.open_approvals(_run_id) else '[]' end,
    'summary', p8_core.turn_summary(_run_id),
    'steps', array(
      select json_build_object('id', id, 'status', status) from p8.steps
      where _seen is not null and run_id = _run_id and started_at is not null and status not in ('pending', 'skipped')
      order by started_at, position
    ),
    'messages', case when _seen is null then '[]' else p8_core.messages_after(_run_id, _seen, _limit) end
  );
end $$;

grant execute on function p8_core.turn_id, p8_core.messages_after, p8_core.follow_run to p8_api;
