create or replace function p8_core.runs_user_sql(_step p8_core.workflow_steps, _stage text) returns boolean
language sql immutable
return _step.kind in ('sql', 'save', 'workflow') or _step.kind = 'p8ql' and not p8_core.is_outbound(_step)
  or _step.spec ? 'rows' or _stage <> 'admitted' and _step.condition is not null;

-- Attempts a step's items inside the database, as far as the allowance goes, and queues the rest. Users' SQL runs only
-- under `_seal`. An assignment is the cheap way to call set_config.
create or replace function p8_core.attempt_items(
  _run p8_core.runs, _step p8_core.workflow_steps, _task p8_core.task, _first_in_statement boolean, _stop_at timestamptz,
  _seal text, _allowance p8_core.allowance
) returns p8_core.attempts
language plpgsql as $$
declare
  may_run boolean := _seal is not null or not p8_core.runs_user_sql(_step, _task.stage);
  previous_seal text;
  started_at timestamptz;
  attempted p8_core.attempted;
  outcome p8_core.outcome;
  outcomes p8_core.outcome[] := '{}';
  admitted int[] := '{}';
  done int := 0;
  tasks p8_core.task[] := '{}';
  queued boolean;
  interrupted boolean := false;
begin
  if _seal is not null then
    previous_seal := coalesce(current_setting('p8.caller', true), '');
    _seal := set_config('p8.caller', _seal, true);
    if _step.spec ? 'entities' then
      perform p8_core.narrow(_step.spec -> 'entities');
    end if;
  end if;

  while done < cardinality(_task.items) and may_run and (_allowance.steps > 0 or _step.kind = 'end') loop
    started_at := p8_core.now();
    attempted := p8_core.attempt(_run, _step, _task.items[done + 1], _task.stage);
    outcome := attempted.outcome;
    outcome.started_at := started_at;
    tasks := tasks || attempted.tasks;
    if _step.kind <> 'end' then
      _allowance.steps := case when clock_timestamp() < _stop_at then _allowance.steps - 1 else 0 end;
    end if;

    if outcome.status = 'interrupted' then
      interrupted := true;
      _allowance.steps := 0;
      -- Earlier steps used some of its time, so it goes again at the head of a statement, using no attempt.
      exit when done > 0 or not _first_in_statement;
      outcome := p8_core.failure(outcome.item, format('the statement ran longer than the limit of %s', current_setting('statement_timeout')), true);
    end if;
    done := done + 1;

    if outcome.status = 'admitted' then
      admitted := array_append(admitted, outcome.item);
    elsif outcome.status is not null then
      outcomes := array_append(outcomes, outcome);
    end if;
    -- A failure may end the matrix, so the remaining items wait until it has been counted.
    exit when outcome.status = 'failed';
  end loop;

  if previous_seal is not null then
    _seal := set_config('p8.caller', previous_seal, true);
  end if;

  queued := done < cardinality(_task.items) and outcome.status is distinct from 'failed';
  if queued then
    perform p8_core.park(_run, _step, _task.items[done + 1:], 'queued', p8_core.now(), _allowance.stays);
  elsif done < cardinality(_task.items) then
    tasks := array_append(tasks, p8_core.task(_run.id, _step.step_no, _task.items[done + 1:], _task.stage));
  end if;
  if admitted <> '{}' then
    tasks := array_append(tasks, p8_core.task(_run.id, _step.step_no, admitted, 'admitted'));
  end if;

  if _step.kind = 'end' and outcome.status = 'succeeded' then
    tasks := p8_core.end_run(_run, 'succeeded', outcome.result, null);
  elsif outcome.retryable then
    tasks := tasks || p8_core.conclude(_run, _step, outcomes);
  elsif cardinality(outcomes) > 0 then
    tasks := tasks || p8_core.settle(_run, _step, outcomes, _task.stage <> 'new');
  end if;
  return (_allowance, tasks, queued, interrupted)::p8_core.attempts;
end $$;
