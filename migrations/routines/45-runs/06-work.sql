-- Leases `work` steps of the caller's tenant, oldest first.
create or replace function p8_core.claim_work(_queue text, _limit int) returns json
language plpgsql security definer as $$
declare
  -- A reply has to fit in Lambda's 6 MB, so claiming stops once this much input has been gathered.
  max_bytes constant int := 1024 * 1024;
  tenant uuid := (p8_core.require('work.claim')).tenant_id;
  moment timestamptz := p8_core.now();
  lapsed_root uuid;
  ended uuid[] := '{}';
  open p8_core.open_steps;
  run p8_core.runs;
  step p8_core.workflow_steps;
  input text;
  bytes bigint := 0;
  items json[] := '{}';
  limited text[] := '{}';
begin
  -- Takes back lapsed leases now, so that a dead worker's step does not wait for the tick.
  for lapsed_root in
    select distinct root_id from (
      select root_id from p8_core.open_steps
      where tenant_id = tenant and queue = _queue and state = any ('{running, aborting}') and due_at <= moment
      limit 100
    ) lapsed
  loop
    continue when not p8_core.lock_root(lapsed_root, false);
    ended := ended || (p8_core.drive(p8_core.expire(lapsed_root, false), p8_core.allowance())).ended;
  end loop;

  moment := p8_core.now();
  for open in
    select * from p8_core.open_steps
    where tenant_id = tenant and queue = _queue and state = 'offered' and due_at <= moment
    order by due_at limit _limit
    for no key update skip locked
  loop
    run := p8_core.run_of(open.run_id);
    step := p8_core.step_of(run, open.step_no);
    if step.rate_key = any (limited) or step.rate_key is not null and not p8_core.take_turn_now(step.rate_key, tenant) then
      -- To the back of the line, so that it does not hide steps that have no limit.
      perform p8_core.park(run, step, array[open.item], 'offered', moment);
      limited := array_append(limited, step.rate_key);
      continue;
    end if;

    update p8_core.open_steps
    set state = 'running', attempts = attempts + 1, lease = gen_random_uuid(), due_at = moment + make_interval(secs => step.timeout_seconds)
    where run_id = open.run_id and step_no = open.step_no and item = open.item
    returning * into open;
    input := p8_core.render(step.input, run, step.step_no, open.item);
    items := array_append(items, json_build_object(
      'lease', p8_core.lease_name(open.run_id, open.step_no, open.item, open.lease), 'input', input::json, 'run', run.id, 'workflow', run.workflow, 'step', step.name,
      'index', nullif(open.item, -1), 'attempt', open.attempts, 'expires_at', open.due_at, 'lease_seconds', step.timeout_seconds,
      'idempotency_key', p8_core.idempotency_key(run.id, step.step_no, open.item)
    ));
    bytes := bytes + octet_length(input);
    exit when bytes > max_bytes;
  end loop;

  return json_build_object('items', items, 'progress', json_build_object(
    'ended', ended, 'announced', current_setting('p8.outbox', true) = 'written'
  ));
end $$;

-- The row of a worker's lease, with its root locked. All nulls once the lease has ended.
create or replace function p8_core.lock_work(_lease text) returns p8_core.open_steps
language plpgsql as $$
declare
  tenant uuid := (p8_core.require('work.claim')).tenant_id;
  run p8_core.runs := p8_core.run_of(split_part(_lease, '_', 1)::uuid);
  open p8_core.open_steps;
begin
  if run.tenant_id is distinct from tenant or (p8_core.step_of(run, split_part(_lease, '_', 2)::int)).kind is distinct from 'work' then
    perform p8_core.refuse(404, 'there is no such lease');
  end if;
  perform p8_core.lock_root(run.root_id);
  select * into open from p8_core.leased_steps(_lease);
  return case when open.due_at > p8_core.now() then open end;
end $$;

-- `held` is false when the lease has ended. That is an answer rather than an error, since it can still move the run.
create or replace function p8_core.renew_work(_lease text) returns json
language plpgsql security definer as $$
declare
  open p8_core.open_steps := p8_core.lock_work(_lease);
begin
  if open.state = 'running' then
    update p8_core.open_steps
    set due_at = p8_core.now() + make_interval(secs => (p8_core.step_of(p8_core.run_of(open.run_id), open.step_no)).timeout_seconds)
    where run_id = open.run_id and step_no = open.step_no and item = open.item
    returning * into open;
    return json_build_object('held', true, 'expires_at', open.due_at);
  end if;
  -- A worker that is told to stop counts as stopped, so the undoing can begin.
  return json_build_object('held', false, 'progress', case
    when open.state = 'aborting' then p8_core.drive(p8_core.finish_aborting(open.run_id, open.step_no, open.item), p8_core.allowance())
  end);
end $$;

-- A result for a step with an output_schema is handed that schema first, and comes back `_checked`.
create or replace function p8_core.report_work(_lease text, _report jsonb, _checked boolean) returns json
language plpgsql security definer as $$
declare
  open p8_core.open_steps := p8_core.lock_work(_lease);
  output_schema jsonb := (p8_core.step_of(p8_core.run_of(open.run_id), open.step_no)).output_schema;
begin
  if open.lease is null then
    return json_build_object('held', false);
  elsif output_schema is not null and not _checked then
    return json_build_object('unchecked', output_schema);
  end if;
  return json_build_object(
    'held', open.state = 'running',
    'progress', p8_core.drive(p8_core.take_reports(jsonb_build_array(_report), array[open.root_id]), p8_core.allowance())
  );
end $$;

grant execute on function p8_core.claim_work, p8_core.renew_work, p8_core.report_work to p8_api;
