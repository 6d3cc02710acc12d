-- Starts a `workflow` step's child: the first, the next repetition, or after a retry the one that failed.
-- It has an outcome only when there is no more to repeat.
create or replace function p8_core.begin_child(_run p8_core.runs, _step p8_core.workflow_steps, _item int) returns p8_core.attempted
language plpgsql as $$
declare
  repeat jsonb := _step.spec -> 'repeat';
  previous p8_core.runs;
  child p8_core.runs;
  input jsonb;
begin
  select * into previous from p8_core.runs
  where parent_id = _run.id and parent_step_no = _step.step_no and parent_item = _item
  order by id desc limit 1;

  if previous.id is null then
    input := p8_core.render(_step.input, _run, _step.step_no, _item);
  elsif previous.status = 'succeeded' then
    if repeat is null or not p8_core.holds(repeat -> 'while', _run, _step, _item, previous.output) then
      return p8_core.ending(p8_core.outcome(_item, 'succeeded', previous.output));
    elsif previous.repetition >= (repeat -> 'max')::int then
      perform p8_core.refuse(400, format('`while` is still true after the max of %s repetitions', repeat -> 'max'));
    end if;
    input := previous.output;
  else
    perform p8_core.park(_run, _step, array[_item], 'waiting', null, false, previous.id);
    return (null, p8_core.reopen_run(previous))::p8_core.attempted;
  end if;

  child := p8_core.new_run(p8_core.runnable_version('workflow', _step.spec ->> 'workflow'), input);
  child.root_id := _run.root_id;
  child.parent_id := _run.id;
  child.parent_step_no := _step.step_no;
  child.parent_item := _item;
  child.scheduled_at := _run.scheduled_at;
  child.repetition := coalesce(previous.repetition, 0) + 1;
  insert into p8_core.runs values (child.*);
  perform p8_core.park(_run, _step, array[_item], 'waiting', null, false, child.id);
  return (null, p8_core.frontier(child))::p8_core.attempted;
end $$;

-- A child has ended and has undone what it had to.
create or replace function p8_core.tell_parent(_child p8_core.runs) returns p8_core.task[]
language plpgsql as $$
declare
  parent p8_core.runs := p8_core.run_of(_child.parent_id);
  step p8_core.workflow_steps := p8_core.step_of(parent, _child.parent_step_no);
begin
  if _child.kind = 'plan' then
    perform p8_core.wake_step(parent.id, step.step_no, _child.parent_item);
    return '{}';
  end if;

  perform from p8_core.open_steps
  where run_id = parent.id and step_no = step.step_no and item = _child.parent_item and child_id = _child.id and state = 'waiting';
  if not found then
    return array[p8_core.task(parent.id, null, null, 'wind_up')];
  elsif _child.status <> 'succeeded' then
    return p8_core.settle(parent, step, array[p8_core.failure(_child.parent_item, format(
      '%s %s%s: %s', _child.workflow, _child.status,
      case when _child.compensation = 'failed' then ' and could not be undone' end, _child.error
    ))]);
  elsif step.spec ? 'repeat' then
    -- No longer waiting, so that being told twice starts one repetition.
    perform p8_core.park(parent, step, array[_child.parent_item], 'queued', p8_core.now(), true);
    return array[p8_core.task(parent.id, step.step_no, array[_child.parent_item], 'admitted')];
  end if;
  return p8_core.settle(parent, step, array[p8_core.outcome(_child.parent_item, 'succeeded', _child.output)]);
end $$;
