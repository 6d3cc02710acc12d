-- Whether a step has to wait for the session, because `_holder` has it or an earlier step waits for it, and if so for
-- how many seconds. Waiting steps ask again, rather than being woken: whatever frees a session holds another root's lock.
-- Under the session's lock.
create or replace function p8_core.wait_for_session(_step p8_core.open_steps, _session_id uuid, _holder p8_core.open_steps)
returns float8
language plpgsql as $$
declare
  ahead int;
  approval json;
begin
  if _holder.run_id is null and not exists (select from p8_core.waiting_turns where session_id = _session_id) then
    return null;
  end if;

  -- An approval can take days, and may wait for the very person who is now writing.
  if _holder.root_id <> _step.root_id then
    approval := p8_core.open_approvals(_holder.run_id) -> 0;
    if approval is not null then
      perform p8_core.refuse(409, format(
        'the session''s last turn waits for approval of %s (run %s, call %s); answer that or cancel run %s, and ask again',
        approval ->> 'tool', approval ->> 'run', approval ->> 'call', _holder.run_id
      ));
    end if;
  end if;

  select count(*) into ahead
  from p8_core.waiting_turns waiting
  join p8_core.open_steps open using (run_id, step_no, item)
  where waiting.session_id = _session_id and open.state <> 'aborting'
    and (open.started_at, run_id, step_no, item) < (_step.started_at, _step.run_id, _step.step_no, _step.item);

  if _holder.run_id is null and ahead = 0 then
    delete from p8_core.waiting_turns waiting
    where waiting.session_id = _session_id and (
      (waiting.run_id, waiting.step_no, waiting.item) = (_step.run_id, _step.step_no, _step.item)
      or not exists (
        select from p8_core.open_steps open
        where (open.run_id, open.step_no, open.item) = (waiting.run_id, waiting.step_no, waiting.item)
      )
    );
    return null;
  end if;

  insert into p8_core.waiting_turns values (_session_id, _step.run_id, _step.step_no, _step.item) on conflict do nothing;
  -- Sooner near the head of the line, and less often the longer the turn in front has already taken.
  return least(30, 0.05 * (ahead + 1) + coalesce(extract(epoch from p8_core.now() - (
    select max(created_at) from p8_core.messages
    where (session_id, branch, position) = (_session_id, 'main', p8_core.last_position(_session_id, 'main'))
  )), 0) / 10);
end $$;
