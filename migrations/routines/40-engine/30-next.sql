-- What follows once these results of a step are written. Only a matrix's template has more than one.
create or replace function p8_core.next_tasks(
  _run p8_core.runs, _step p8_core.workflow_steps, _succeeded int, _skipped int default 0, _failed int default 0, _error text default null
) returns p8_core.task[]
language plpgsql as $$
declare
  tasks p8_core.task[] := '{}';
  dependent int;
  needs int[];
  settled int;
  all_skipped boolean;
begin
  if _step.role = 'template' then
    return p8_core.tally_children(_run, p8_core.step_of(_run, _step.matrix_no), _succeeded, _skipped, _failed);
  elsif _step.role = 'undo' then
    return array[p8_core.task(_run.id, null, null, 'wind_up')];
  elsif _failed > 0 and not _step.continue_on_failure then
    return p8_core.end_run(_run, 'failed', null, case
      when _step.kind = 'end' then 'output: ' || _error
      else format('step %s: %s', _step.name, _error)
    end);
  end if;

  -- The dependents whose last unsettled need was this step.
  foreach dependent in array _step.dependents loop
    all_skipped := _skipped > 0;
    if dependent = any (_step.joins) then
      needs := (p8_core.step_of(_run, dependent)).needs;
      -- Steps mostly finish in order, so one look at the last need spares a wide join from counting them all each time.
      continue when not exists (
        select from p8_core.step_results where run_id = _run.id and step_no = needs[cardinality(needs)] and item = -1
      );
      select count(*), bool_and(status = 'skipped') into settled, all_skipped
      from p8_core.step_results
      where run_id = _run.id and step_no = any (needs) and item = -1;
      continue when settled < cardinality(needs);
    end if;
    tasks := array_append(tasks, p8_core.task(_run.id, dependent, '{-1}', case when all_skipped then 'skipped' else 'new' end));
  end loop;
  return tasks;
end $$;
