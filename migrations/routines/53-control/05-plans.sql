-- A plan is a child run of kind `plan`, on a version of its own, whose idempotency key is that of the call that wrote it.

-- How the plan of this call stands, with what its steps gave once it has ended. Null if it has not started.
create or replace function p8_core.plan_outcome(_lease text, _call_key text) returns json
language plpgsql security definer as $$
declare
  step p8_core.open_steps := p8_core.hold_lease(_lease);
begin
  return (
    select json_build_object('run', plan.id, 'status', plan.status, 'error', plan.error, 'steps', array(
      select json_object(
        'id': s.id, 'status': s.status, 'result': s.result, 'error': s.error,
        'items': (
          select json_agg(json_object('status': m.status, 'result': m.result, 'error': m.error absent on null) order by m.index)
          from p8.matrix_results(plan.id, s.id) m
        )
        absent on null
      )
      from p8.steps s where s.run_id = plan.id and plan.status <> 'running' order by s.position
    ))
    from p8_core.runs plan
    where (plan.parent_id, plan.parent_step_no, plan.parent_item) = (step.run_id, step.step_no, step.item)
      and plan.idempotency_key = _call_key
  );
end $$;

-- `_steps` are compiled from `_document`, and their SQL names `_tables`. Called as the run's owner.
create or replace function p8_core.start_plan(
  _lease text, _call_key text, _agent text, _document json, _steps jsonb, _tables jsonb, _entities jsonb default null
) returns void
language plpgsql security definer as $$
declare
  max_plans constant int := 10;
  parent p8_core.runs := p8_core.locked(p8_core.run_of(split_part(_lease, '_', 1)::uuid));
  step p8_core.open_steps := p8_core.hold_lease(_lease);
  version p8_core.definition_versions;
  plan p8_core.runs := p8_core.new_run(version, '{}');
  typed jsonb;
begin
  if parent.kind = 'plan' then
    perform p8_core.refuse(400, 'you are a step of a plan, and cannot start another; call the tools yourself');
  elsif max_plans <= (
    select count(*) from p8_core.runs where (parent_id, parent_step_no, parent_item) = (step.run_id, step.step_no, step.item)
  ) then
    perform p8_core.refuse(400, format('the limit of %s plans for one turn has been reached', max_plans));
  end if;
  perform p8_core.narrow(_entities);
  perform p8_core.require_readable(_tables);
  typed := p8_core.type_steps(_steps);
  if typed -> 'warnings' <> '[]' then
    perform p8_core.refuse(400, format('steps.%s: %s', typed #>> '{warnings, 0, step_no}', typed #>> '{warnings, 0, message}'));
  end if;

  insert into p8_core.definition_versions (kind, name, version, document, compiled, digest)
  values ('plan', plan.id, 1, _document, '{}', '')
  returning id, 1, kind into plan.version_id, plan.version, plan.kind;
  perform p8_core.store_steps(plan.version_id, typed -> 'steps');

  plan.workflow := _agent;
  plan.idempotency_key := _call_key;
  plan.depth := parent.depth + 1;
  plan.root_id := parent.root_id;
  plan.parent_id := parent.id;
  plan.parent_step_no := step.step_no;
  plan.parent_item := step.item;
  perform p8_core.start(plan, p8_core.allowance());
end $$;

grant execute on function p8_core.plan_outcome, p8_core.start_plan to p8_runner;

-- Cancels the plans of steps that have ended. A plan has nothing to undo, so nothing follows from it.
create or replace function p8_core.cancel_orphan_plans(_run_id uuid) returns void
language plpgsql as $$
begin
  perform p8_core.end_run(plan, 'cancelled', null, 'its parent stopped waiting for it')
  from p8_core.runs plan
  where plan.parent_id = _run_id and plan.kind = 'plan' and plan.status = 'running' and not exists (
    select from p8_core.open_steps open
    where (open.run_id, open.step_no, open.item) = (_run_id, plan.parent_step_no, plan.parent_item) and open.state <> 'aborting'
  );
end $$;
