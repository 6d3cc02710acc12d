-- The engine's loop. Under their roots' locks, it does the tasks and those that they lead to, until each step has
-- finished, waits, is leased to the caller or is left for a message.
create or replace function p8_core.drive(_tasks p8_core.task[], _allowance p8_core.allowance) returns p8_core.progress
language plpgsql as $$
declare
  -- Past this, slow steps go on in another transaction, so that they do not hold the root's lock in a row.
  stop_at timestamptz := clock_timestamp() + interval '1 second';
  steps_at_start int := case when clock_timestamp() < statement_timestamp() + interval '250 ms' then _allowance.steps end;
  claims json[] := '{}';
  unfinished uuid[] := '{}';
  ended uuid[] := '{}';
  interrupted boolean := false;
  -- Any step with a user's SQL or a matrix may take long, and so may many steps.
  quick_steps_left int := 20;
  postponed p8_core.task[] := '{}';
  calling boolean;
  calls p8_core.call[] := '{}';
  calling_roots uuid[] := '{}';
  call p8_core.call;
  task p8_core.task;
  run p8_core.runs;
  step p8_core.workflow_steps;
  -- How far the task's step is from the last one that was read.
  steps_on int;
  steps_ahead p8_core.workflow_steps[];
  has_user_sql boolean;
  as_owner boolean;
  sealed_for uuid;
  owner_seal text;
  undoing record;
  attempted p8_core.attempts;
  dispatched record;
begin
  while cardinality(_tasks) + cardinality(postponed) > 0 loop
    calling := cardinality(_tasks) = 0;
    if calling then
      task := postponed[1];
      postponed := postponed[2:];
    else
      task := _tasks[1];
      _tasks := _tasks[2:];
    end if;
    -- Ending a run leaves a wind_up task, so along a chain the row that we have still stands.
    if run.id is distinct from task.run_id or task.stage = 'wind_up' or cardinality(_tasks) > 0 then
      select * into run from p8_core.runs where id = task.run_id;
    end if;

    -- Calls are leased together, but their rows have to be there before anything else happens under their root.
    if cardinality(calls) > 0 and run.root_id = any (calling_roots) then
      claims := claims || p8_core.lease_calls(calls, _allowance.lease_seconds);
      calls := '{}';
      calling_roots := '{}';
    end if;

    if task.stage = 'wind_up' then
      continue when run.status = 'running';
      undoing := p8_core.go_on_undoing(run);
      if undoing.over then
        ended := array_append(ended, run.id);
        if run.parent_id is not null then
          _tasks := _tasks || p8_core.tell_parent(p8_core.run_of(run.id));
        end if;
      end if;
      continue when undoing.undo_no is null;
      task := p8_core.task(run.id, undoing.undo_no);
    end if;

    steps_on := case when step.version_id = run.version_id then task.step_no - step.step_no end;
    if steps_on = 1 and has_user_sql then
      -- Along a chain of SQL steps, one read serves for several. A version's steps are numbered without gaps.
      if cardinality(steps_ahead) = 0 then
        steps_ahead := array(
          select ahead from p8_core.workflow_steps ahead
          where version_id = run.version_id and step_no between task.step_no and task.step_no + 15 order by step_no
        );
      end if;
      step := steps_ahead[1];
      steps_ahead := steps_ahead[2:];
    elsif steps_on is distinct from 0 then
      select * into step from p8_core.workflow_steps where version_id = run.version_id and step_no = task.step_no;
      steps_ahead := '{}';
    end if;
    -- Its matrix or its run may have ended since the task was made.
    if step.role = 'template' then
      continue when not exists (select from p8_core.matrix_tallies where run_id = run.id and step_no = step.matrix_no);
    end if;
    continue when step.role = 'main' and run.status <> 'running';

    has_user_sql := p8_core.runs_user_sql(step, task.stage);
    quick_steps_left := case when has_user_sql or step.kind = 'matrix' then -1 else quick_steps_left - 1 end;
    if task.stage = 'skipped' and step.kind <> 'end' then
      _tasks := _tasks || p8_core.settle(run, step, array[p8_core.outcome(-1, 'skipped')]);
    elsif p8_core.is_outbound(step) and not has_user_sql then
      -- Calls go last, so that none is made for a run that a step beside it is about to fail.
      if not calling and step.role <> 'undo' and cardinality(_tasks) > 0 and (_allowance.user_sql or (_tasks[1]).run_id = run.id) then
        postponed := array_append(postponed, task);
        continue;
      end if;
      dispatched := p8_core.dispatch(run, step, task.items, _allowance);
      call := dispatched.call;
      if cardinality(call.items) > 0 then
        _allowance.claims := _allowance.claims - cardinality(call.items);
        calls := array_append(calls, call);
        calling_roots := array_append(calling_roots, run.root_id);
      end if;
      if cardinality(dispatched.failures) > 0 then
        claims := claims || p8_core.lease_calls(calls, _allowance.lease_seconds);
        calls := '{}';
        _tasks := _tasks || p8_core.settle(run, step, dispatched.failures);
      end if;
    else
      as_owner := _allowance.user_sql and has_user_sql;
      if as_owner and sealed_for is distinct from run.id then
        sealed_for := run.id;
        owner_seal := p8_core.sealed(p8_core.with_field(p8_core.identity_of(run.owner_id), 5, (run.depth + 1)::text));
      end if;
      attempted := p8_core.attempt_items(
        run, step, task, _allowance.steps is not distinct from steps_at_start, stop_at,
        case when as_owner then owner_seal end, _allowance
      );
      _allowance := attempted.allowance;
      -- An undo goes to the front: until it has a row, nothing else shows that it has begun.
      _tasks := case when step.role = 'undo' then attempted.tasks || _tasks else _tasks || attempted.tasks end;
      interrupted := interrupted or attempted.interrupted;
      if attempted.queued and _allowance.stays and run.root_id <> all (unfinished) then
        unfinished := array_append(unfinished, run.root_id);
      end if;
    end if;
  end loop;

  if cardinality(calls) > 0 then
    claims := claims || p8_core.lease_calls(calls, _allowance.lease_seconds);
  end if;
  return (claims, unfinished, ended, interrupted, quick_steps_left < 0, current_setting('p8.outbox', true) = 'written');
end $$;
