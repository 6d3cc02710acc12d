-- Cancels a run's open steps (all, or one matrix's children) and the child runs that they wait for.
create or replace function p8_core.close_steps(_run p8_core.runs, _step_no int default null) returns p8_core.task[]
language plpgsql as $$
declare
  first_no int := coalesce(_step_no, 0);
  last_no int := coalesce(_step_no, 2147483647);
  children uuid[];
  child p8_core.runs;
  succeeded boolean;
  tasks p8_core.task[] := '{}';
begin
  with closed as (
    delete from p8_core.open_steps
    where run_id = _run.id and step_no between first_no and last_no and state <> 'aborting'
    returning *
  ), recorded as (
    insert into p8_core.step_results
      (run_id, tenant_id, owner_id, started_at, finished_at, step_no, item, attempts, uncertain, died, status, error)
    select run_id, tenant_id, owner_id, started_at, p8_core.now(), step_no, item, attempts,
      uncertain or state = 'running', false, 'cancelled', last_error
    from closed
  ), still_in_flight as (
    -- An undo that overtook the call that it undoes would leave the effect standing.
    insert into p8_core.open_steps
      (run_id, root_id, tenant_id, owner_id, step_no, item, state, attempts, started_at, due_at, lease, queue)
    select run_id, root_id, tenant_id, owner_id, closed.step_no, item, 'aborting', attempts, started_at, due_at, lease, queue
    from closed
    where state = 'running' and (
      select undone.undo_no is not null
      from p8_core.workflow_steps step
      join p8_core.workflow_steps undone
        on undone.version_id = step.version_id and undone.step_no = coalesce(step.matrix_no, step.step_no)
      where step.version_id = _run.version_id and step.step_no = closed.step_no
    )
  )
  select array_agg(child_id) filter (where child_id is not null) into children from closed;
  perform p8_core.cancel_orphan_plans(_run.id);

  for child in select * from p8_core.runs where id = any (children) loop
    if child.status = 'running' then
      tasks := tasks || p8_core.end_run(child, 'cancelled', null, 'its parent stopped waiting for it');
    end if;
    -- The child may have succeeded in this very transaction, before its parent was told.
    succeeded := child.status = 'succeeded' and not (p8_core.step_of(_run, child.parent_step_no)).spec ? 'repeat';
    update p8_core.step_results
    set status = case when succeeded then 'succeeded' else status end, result = case when succeeded then child.output end,
      uncertain = not succeeded and p8_core.children_left_effects(run_id, step_no, item)
    where run_id = _run.id and step_no = child.parent_step_no and item = child.parent_item;
  end loop;
  return tasks;
end $$;

create or replace function p8_core.end_run(_run p8_core.runs, _status text, _output jsonb, _error text)
returns p8_core.task[]
language plpgsql as $$
declare
  tasks p8_core.task[] := '{}';
  undoes boolean := false;
begin
  if _status <> 'succeeded' then
    tasks := p8_core.close_steps(_run);
    delete from p8_core.matrix_tallies where run_id = _run.id;
    -- A child's undoing counts as its parent's, since a retry could not take that child on from where it was.
    undoes := p8_core.next_undo(_run) is not null or exists (
      select from p8_core.runs child
      where child.parent_id = _run.id and child.compensation <> 'none'
        and (child.compensation = 'running' or not p8_core.stands(_run, child.parent_step_no))
    );
  end if;

  update p8_core.runs
  set status = _status, output = _output, error = _error, finished_at = p8_core.now(),
    compensation = case when undoes then 'running' else 'none' end
  where id = _run.id;
  return array_append(tasks, p8_core.task(_run.id, null, null, 'wind_up'));
end $$;
