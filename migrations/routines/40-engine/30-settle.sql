-- Writes final outcomes, once, and returns what follows from them. Without `_parked`, they have no rows in open_steps.
create or replace function p8_core.settle(
  _run p8_core.runs, _step p8_core.workflow_steps, _outcomes p8_core.outcome[], _parked boolean default true
) returns p8_core.task[]
language plpgsql as $$
declare
  moment timestamptz := p8_core.now();
  alone boolean := cardinality(_outcomes) = 1;
  items int[];
  outcome p8_core.outcome;
  open p8_core.open_steps;
  opens p8_core.open_steps[] := '{}';
  result p8_core.step_results;
  results p8_core.step_results[] := '{}';
  failed int := 0;
  skipped int := 0;
begin
  if _parked and alone then
    -- A loop would open a cursor, which costs more than the delete.
    delete from p8_core.open_steps where run_id = _run.id and step_no = _step.step_no and item = _outcomes[1].item returning * into open;
  elsif _parked then
    items := array(select item from unnest(_outcomes));
    for open in delete from p8_core.open_steps where run_id = _run.id and step_no = _step.step_no and item = any (items) returning * loop
      opens[array_position(items, open.item)] := open;
    end loop;
  end if;

  foreach outcome in array _outcomes loop
    if not alone then
      open := opens[cardinality(results) + 1];
    end if;
    if outcome.status = 'skipped' then
      skipped := skipped + 1;
    elsif outcome.status = 'failed' then
      failed := failed + 1;
      if _step.kind = 'workflow' then
        outcome.uncertain := p8_core.children_left_effects(_run.id, _step.step_no, outcome.item);
      elsif _step.kind = 'agent' then
        perform p8_core.cancel_orphan_plans(_run.id);
      end if;
    end if;
    result := (
      _run.id, _run.tenant_id, _run.owner_id, null, coalesce(open.started_at, outcome.started_at, moment), moment,
      _step.step_no, outcome.item, case when outcome.status = 'skipped' then 0 else p8_core.attempts_used(open) end,
      outcome.status = 'failed' and (outcome.uncertain or coalesce(open.uncertain, false)), outcome.died,
      outcome.status, outcome.result, outcome.response, outcome.error
    )::p8_core.step_results;
    exit when alone;
    results := array_append(results, result);
  end loop;
  if alone then
    insert into p8_core.step_results overriding user value values (result.*);
  else
    insert into p8_core.step_results overriding user value select * from unnest(results);
  end if;
  return p8_core.next_tasks(_run, _step, cardinality(_outcomes) - failed - skipped, skipped, failed, outcome.error);
end $$;

-- A lease counts its attempt when it starts; anything else, when it ends.
create or replace function p8_core.attempts_used(_open p8_core.open_steps) returns int
language sql immutable
return case when _open.state = 'running' then _open.attempts else coalesce(_open.attempts, 0) + 1 end;
