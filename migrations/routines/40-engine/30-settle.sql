-- Writes final outcomes, once, and returns what follows from them. Without `_parked`, they have no rows in open_steps.
create or replace function p8_core.settle(
  _run p8_core.runs, _step p8_core.workflow_steps, _outcomes p8_core.outcome[], _parked boolean default true
) returns p8_core.task[]
language plpgsql as $$
declare
  moment timestamptz := p8_core.now();
  items int[];
  outcome p8_core.outcome;
  open p8_core.open_steps;
  opens p8_core.open_steps[] := '{}';
  result p8_core.step_results;
  results p8_core.step_results[] := '{}';
begin
  if _parked and cardinality(_outcomes) = 1 then
    -- A loop would open a cursor, which costs more than the delete.
    delete from p8_core.open_steps where run_id = _run.id and step_no = _step.step_no and item = _outcomes[1].item returning * into open;
    opens[1] := open;
  elsif _parked then
    items := array(select item from unnest(_outcomes));
    for open in delete from p8_core.open_steps where run_id = _run.id and step_no = _step.step_no and item = any (items) returning * loop
      opens[array_position(items, open.item)] := open;
    end loop;
  end if;

  foreach outcome in array _outcomes loop
    open := opens[cardinality(results) + 1];
    if outcome.status = 'failed' and _step.kind = 'workflow' then
      outcome.uncertain := p8_core.children_left_effects(_run.id, _step.step_no, outcome.item);
    elsif outcome.status = 'failed' and _step.kind = 'agent' then
      perform p8_core.cancel_orphan_plans(_run.id);
    end if;
    result := (
      _run.id, _run.tenant_id, _run.owner_id, null, coalesce(open.started_at, outcome.started_at, moment), moment,
      _step.step_no, outcome.item, case when outcome.status = 'skipped' then 0 else p8_core.attempts_used(open) end,
      outcome.status = 'failed' and (outcome.uncertain or coalesce(open.uncertain, false)), outcome.died,
      outcome.status, outcome.result, outcome.response, outcome.error
    )::p8_core.step_results;
    results := array_append(results, result);
  end loop;
  if cardinality(results) = 1 then
    insert into p8_core.step_results overriding user value values (result.*);
  else
    insert into p8_core.step_results overriding user value select * from unnest(results);
  end if;

  if _step.role = 'template' then
    return p8_core.tally_children(_run, p8_core.step_of(_run, _step.matrix_no), _outcomes);
  elsif _step.role = 'undo' then
    return array[p8_core.task(_run.id, null, null, 'wind_up')];
  elsif outcome.status = 'failed' and not _step.continue_on_failure then
    return p8_core.end_run(_run, 'failed', null, case
      when _step.kind = 'end' then 'output: ' || outcome.error
      else format('step %s: %s', _step.name, outcome.error)
    end);
  end if;
  return p8_core.next_steps(_run, _step, outcome.status = 'skipped');
end $$;

-- A lease counts its attempt when it starts; anything else, when it ends.
create or replace function p8_core.attempts_used(_open p8_core.open_steps) returns int
language sql immutable
return case when _open.state = 'running' then _open.attempts else coalesce(_open.attempts, 0) + 1 end;

-- The dependents whose last unsettled need was this step.
create or replace function p8_core.next_steps(_run p8_core.runs, _step p8_core.workflow_steps, _skipped boolean)
returns p8_core.task[]
language plpgsql as $$
declare
  tasks p8_core.task[] := '{}';
  dependent int;
  needs int[];
  settled int;
  all_skipped boolean;
begin
  foreach dependent in array _step.dependents loop
    all_skipped := _skipped;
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
