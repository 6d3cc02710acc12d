-- Starts a schedule's run with the rights that its user has now, or says why it could not. `_fault` is one that the
-- tick found. It is told only to an owner who may still use the workflow.
create or replace function p8_core.start_scheduled(
  _schedule p8_core.schedules, _tenant_id uuid, _due_at timestamptz, _fault text, out run_id uuid, out reason text
)
language plpgsql as $$
declare
  previous_seal text;
  version p8_core.definition_versions;
  run p8_core.runs;
begin
  previous_seal := p8_core.seal(_schedule.owner_id);
  if _schedule.all_tenants then
    perform p8_core.require('deployment.manage');
    perform p8_core.seal(p8_core.service_user(_tenant_id));
  end if;
  version := p8_core.runnable_version('workflow', _schedule.workflow);
  if _fault is not null then
    perform p8_core.refuse(400, _fault);
  end if;

  run := p8_core.new_run(version, _schedule.input);
  run.schedule_id := _schedule.id;
  run.scheduled_at := _due_at;
  run_id := (p8_core.start(run, p8_core.allowance())).id;
  perform p8_core.unseal(previous_seal);
exception when others then
  -- A passing fault undoes the whole batch instead, so that the next tick tries again.
  if sqlstate ~ '^(40|53|55P03)' then
    raise;
  end if;
  reason := left(sqlerrm, 4000);
end $$;

create or replace function p8_core.record_firing(
  _schedule p8_core.schedules, _tenant_id uuid, _due_at timestamptz, _outcome text, _reason text, _run_id uuid default null
) returns void
language sql as $$
  insert into p8_core.schedule_firings (schedule_id, tenant_id, owner_id, scheduled_at, recorded_at, run_id, run_tenant, outcome, reason)
  select _schedule.id, _schedule.tenant_id, _schedule.owner_id, _due_at, p8_core.now(), _run_id, name, _outcome, _reason
  from p8_core.tenants where id = _tenant_id;
$$;

-- Carries out the tick's moves (packages/engine/schedules/fire.ts), and counts those that it made. A move stands only
-- while its cursor, schedule and workflow are as the tick read them, so two ticks make one run for each due time.
create or replace function p8_core.fire_schedules(_moves jsonb) returns int
language plpgsql security definer as $$
declare
  stop_at timestamptz := clock_timestamp() + interval '1 second';
  move record;
  schedule p8_core.schedules;
  previous_run_id uuid;
  started_id uuid;
  reason text;
  made int := 0;
begin
  perform p8_core.relay_myself();
  for move in
    select * from jsonb_to_recordset(_moves) as given (
      schedule_id uuid, version int, workflow_version_id int, run_tenant_id uuid, due_from timestamptz,
      missed_at timestamptz, run_at timestamptz, next_at timestamptz, fault text
    )
  loop
    select * into schedule from p8_core.schedules s
    where s.id = move.schedule_id and s.version = move.version and move.workflow_version_id is not distinct from (
      select version_id from p8_core.definitions where kind = 'workflow' and name = s.workflow
    )
    for share skip locked;
    select last_run_id into previous_run_id from p8_core.schedule_cursors
    where schedule_id = schedule.id and run_tenant_id = move.run_tenant_id and due_from = move.due_from
    for no key update skip locked;
    continue when not found;

    started_id := null;
    if move.missed_at is not null then
      perform p8_core.record_firing(schedule, move.run_tenant_id, move.missed_at, 'missed', format(
        'too late for catch_up: %s, as was any other due time before %s',
        schedule.catch_up, to_json(coalesce(move.run_at, move.next_at)) #>> '{}'
      ));
    end if;
    if move.run_at is not null and schedule.overlap = 'skip' and p8_core.live_since(previous_run_id) is not null then
      perform p8_core.record_firing(schedule, move.run_tenant_id, move.run_at, 'skipped', format('run %s had not ended', previous_run_id));
    elsif move.run_at is not null then
      select * into started_id, reason from p8_core.start_scheduled(schedule, move.run_tenant_id, move.run_at, move.fault);
      perform p8_core.record_firing(
        schedule, move.run_tenant_id, move.run_at, case when reason is null then 'started' else 'failed' end, reason, started_id
      );
    end if;

    update p8_core.schedule_cursors set due_from = move.next_at, last_run_id = coalesce(started_id, last_run_id)
    where schedule_id = schedule.id and run_tenant_id = move.run_tenant_id;
    made := made + 1;
    exit when clock_timestamp() > stop_at;
  end loop;
  return made;
end $$;

grant execute on function p8_core.fire_schedules to p8_tick;
