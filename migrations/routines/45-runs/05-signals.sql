-- With `approvers`, only a user of the tenant who has one of those roles may answer, and never the run's owner.
-- Without, whoever may change the run.
create or replace function p8_core.may_answer(_run p8_core.runs, _approvers jsonb) returns boolean
language plpgsql stable as $$
declare
  caller p8_core.identity := p8_core.caller();
begin
  if _approvers is null then
    return p8_core.may('write', _run.tenant_id, _run.owner_id);
  end if;
  return coalesce(caller.tenant_id = _run.tenant_id and caller.user_id <> _run.owner_id and _approvers ?| caller.roles, false);
end $$;

create or replace function p8_core.refuse_answer(_approvers jsonb) returns void
language plpgsql as $$
begin
  perform p8_core.refuse(403, case
    when _approvers is null then 'your roles let you read this run, but not change it'
    else format('only a user with one of the roles %s may answer, and not the run''s owner', _approvers)
  end);
end $$;

-- The signal step that the caller may answer. An approver need not be able to see the run.
create or replace function p8_core.signal_step(_run p8_core.runs, _name text) returns p8_core.workflow_steps
language plpgsql stable as $$
declare
  step p8_core.workflow_steps;
begin
  select * into step from p8_core.workflow_steps where version_id = _run.version_id and name = _name and kind = 'signal';
  if found and p8_core.may_answer(_run, step.spec -> 'approvers') then
    return step;
  elsif not p8_core.may('read', _run.tenant_id, _run.owner_id) then
    perform p8_core.refuse(404, 'there is no such run');
  elsif step.name is null then
    perform p8_core.refuse(404, format('%s has no signal step named %s', _run.workflow, to_json(left(_name, 200))));
  end if;
  perform p8_core.refuse_answer(step.spec -> 'approvers');
end $$;

create or replace function p8_core.signal_schema(_run_id uuid, _step text) returns jsonb
language sql stable security definer
return (p8_core.signal_step(p8_core.run_of(_run_id), _step)).output_schema;

-- A signal is kept even when its step has not begun to wait.
create or replace function p8_core.signal_run(_run_id uuid, _step text, _value jsonb, _index int default null)
returns p8_core.progress
language plpgsql security definer as $$
declare
  run p8_core.runs := p8_core.run_of(_run_id);
  step p8_core.workflow_steps := p8_core.signal_step(run, _step);
  signalled int := coalesce(_index, -1);
begin
  _value := p8_core.checked_result(coalesce(_value::text, 'null'));
  if (step.role = 'template') <> (signalled >= 0) then
    perform p8_core.refuse(400, 'a signal takes an index when its step is a matrix, and only then');
  end if;
  run := p8_core.locked(run);

  if run.status <> 'running' and run.compensation <> 'running'
    or exists (select from p8_core.step_results where run_id = run.id and step_no = step.step_no and item = signalled)
    or exists (select from p8_core.step_results where run_id = run.id and step_no = step.matrix_no and item = -1)
  then
    perform p8_core.refuse(409, format('the step %s no longer waits for a signal', _step));
  elsif signalled >= (select total from p8_core.matrix_tallies where run_id = run.id and step_no = step.matrix_no) then
    perform p8_core.refuse(404, format('the step %s has no item %s', _step, signalled));
  end if;
  insert into p8_core.signals values (run.id, step.step_no, signalled, p8.user_id(), _value) on conflict do nothing;
  if not found then
    perform p8_core.refuse(409, format('the step %s already has its signal', _step));
  end if;

  perform from p8_core.open_steps where run_id = run.id and step_no = step.step_no and item = signalled and state = 'waiting';
  if not found then
    return null;
  end if;
  return p8_core.drive(p8_core.settle(run, step, array[p8_core.outcome(signalled, 'succeeded', _value)]), p8_core.allowance());
end $$;

grant execute on function p8_core.signal_schema, p8_core.signal_run to p8_api;
