-- Ends a root's leases and waits that have run out.
create or replace function p8_core.expire(_root_id uuid, _held boolean) returns p8_core.task[]
language plpgsql as $$
declare
  moment timestamptz := p8_core.now();
  due record;
  open p8_core.open_steps;
  run p8_core.runs;
  step p8_core.workflow_steps;
  tasks p8_core.task[] := '{}';
begin
  for due in
    select run_id, step_no, item from p8_core.open_steps
    where root_id = _root_id and state = any ('{running, aborting, waiting}') and due_at <= moment
    limit 200
  loop
    -- An earlier one may have closed it, and a heartbeat may have just renewed it.
    select * into open from p8_core.open_steps
    where run_id = due.run_id and step_no = due.step_no and item = due.item and due_at <= moment
    for no key update;
    continue when not found;
    run := p8_core.run_of(open.run_id);
    step := p8_core.step_of(run, open.step_no);

    if open.state = 'aborting' then
      tasks := tasks || p8_core.finish_aborting(open.run_id, open.step_no, open.item);
    else
      tasks := tasks || p8_core.conclude(run, step, array[case
        when open.state = 'running' then p8_core.failure(open.item, format(
          'its lease expired on attempt %s: the %s died or lost touch',
          open.attempts, case when step.kind = 'work' then 'worker' else 'runner' end
        ), _retryable => true, _retry_after => 0, _uncertain => true, _died => true)
        when step.kind = 'timer' then p8_core.outcome(open.item, 'succeeded', 'null')
        else p8_core.failure(open.item, format('timed out: no signal came within %s s', step.timeout_seconds))
      end], _held);
    end if;
  end loop;
  return tasks;
end $$;
