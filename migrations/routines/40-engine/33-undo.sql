-- The undo of the latest step that had, or may have had, an effect and has not been undone.
create or replace function p8_core.next_undo(_run p8_core.runs) returns int
language plpgsql stable as $$
begin
  return (
    select step.undo_no
    from p8_core.workflow_steps step
    -- As joins, these would be planned for a run of one step.
    left join lateral (
      select status, uncertain, sequence from p8_core.step_results where run_id = _run.id and step_no = step.step_no and item = -1 limit 1
    ) own on true
    where step.version_id = _run.version_id and step.undo_no is not null
      and step.undo_no not in (select step_no from p8_core.step_results where run_id = _run.id and item = -1)
      and (
        own.status = 'succeeded' or own.uncertain
        -- A matrix that stopped part of the way.
        or step.kind = 'matrix' and exists (
          select from p8_core.step_results
          where run_id = _run.id and step_no = (step.spec -> 'template_no')::int and (status = 'succeeded' or uncertain)
        )
      )
    order by own.sequence desc nulls first
    limit 1
  );
end $$;

create or replace function p8_core.child_is_undoing(_run p8_core.runs) returns boolean
language plpgsql stable as $$
begin
  return exists (select from p8_core.runs where parent_id = _run.id and compensation = 'running');
end $$;

-- One undo at a time, once calls in flight have stopped and children have undone their own steps. One that fails does
-- not keep the others from running. `undo_no` is the step to start now; `over` says that nothing is left.
create or replace function p8_core.go_on_undoing(_run p8_core.runs, out undo_no int, out over boolean)
language plpgsql as $$
begin
  over := _run.compensation <> 'running';
  if over or exists (select from p8_core.open_steps where run_id = _run.id) or p8_core.child_is_undoing(_run) then
    return;
  end if;

  undo_no := p8_core.next_undo(_run);
  over := undo_no is null;
  if over then
    update p8_core.runs
    set compensation = case
      when exists (select from p8_core.runs child where child.parent_id = _run.id and child.compensation = 'failed')
        or exists (
          select from p8_core.step_results
          where run_id = _run.id and item = -1 and status = 'failed' and (p8_core.step_of(_run, step_no)).role = 'undo'
        )
      then 'failed' else 'done'
    end
    where id = _run.id;
  end if;
end $$;

-- A call that was in flight when its step was closed has stopped. If it says how it went, the undo can use that.
create or replace function p8_core.finish_aborting(_run_id uuid, _step_no int, _item int, _outcome p8_core.outcome default null)
returns p8_core.task[]
language plpgsql as $$
begin
  delete from p8_core.open_steps where run_id = _run_id and step_no = _step_no and item = _item;
  if _outcome.status = 'succeeded' then
    update p8_core.step_results set result = _outcome.result, response = _outcome.response
    where run_id = _run_id and step_no = _step_no and item = _item;
  end if;
  return array[p8_core.task(_run_id, null, null, 'wind_up')];
end $$;
