-- Adds a version of one of the caller's schedules, unless the current one is the same. Gives the item of an apply's
-- reply. The caller has locked the catalogue.
create or replace function p8_core.store_schedule(_new p8_core.compiled_definition) returns json
language plpgsql as $$
declare
  max_schedules constant int := 200;
  caller p8_core.identity := p8_core.require('data.write');
  saved p8_core.schedules := json_populate_record(null::p8_core.schedules, _new.compiled);
  earlier p8_core.schedules;
begin
  if saved.all_tenants then
    perform p8_core.require('deployment.manage');
  end if;

  select * into earlier from p8_core.schedules where owner_id = caller.user_id and name = _new.name;
  if _new.document::jsonb = (
    select document::jsonb from p8_core.schedule_versions where schedule_id = earlier.id and version = earlier.version
  ) then
    return json_build_object('kind', 'schedule', 'name', _new.name, 'version', earlier.version, 'changed', false);
  elsif earlier.id is null and (select count(*) from p8_core.schedules where owner_id = caller.user_id) >= max_schedules then
    perform p8_core.refuse(413, format('schedule "%s" is over the limit of %s schedules for a user', _new.name, max_schedules));
  end if;

  saved.id := coalesce(earlier.id, gen_random_uuid());
  saved.tenant_id := caller.tenant_id;
  saved.owner_id := caller.user_id;
  saved.name := _new.name;
  saved.version := coalesce(earlier.version, 0) + 1;
  insert into p8_core.schedules values (saved.*)
  on conflict (id) do update
  set (version, workflow, cron, timezone, overlap, catch_up, all_tenants, input)
    = (saved.version, saved.workflow, saved.cron, saved.timezone, saved.overlap, saved.catch_up, saved.all_tenants, saved.input);
  insert into p8_core.schedule_versions
  values (saved.id, saved.tenant_id, saved.owner_id, saved.version, p8_core.now(), _new.document);

  perform p8_core.place_cursors(saved, (earlier.cron, earlier.timezone) is distinct from (saved.cron, saved.timezone));
  return json_build_object('kind', 'schedule', 'name', _new.name, 'version', saved.version, 'changed', true);
end $$;

-- New times count from now. Any other change keeps the schedule's place, so that it neither loses nor repeats a run.
create or replace function p8_core.place_cursors(_schedule p8_core.schedules, _new_times boolean) returns void
language plpgsql as $$
declare
  moment timestamptz := p8_core.now();
begin
  delete from p8_core.schedule_cursors
  where schedule_id = _schedule.id and run_tenant_id <> _schedule.tenant_id and not _schedule.all_tenants;

  insert into p8_core.schedule_cursors (schedule_id, run_tenant_id, due_from)
  select _schedule.id, id, moment from p8_core.tenants where _schedule.all_tenants or id = _schedule.tenant_id
  on conflict (schedule_id, run_tenant_id) do update set due_from = moment where _new_times;
end $$;

create or replace function p8_core.enrol_tenant() returns trigger
language plpgsql security definer as $$
begin
  -- Waits for an apply under way, which cannot see this tenant.
  perform from p8_core.catalogue for share;
  insert into p8_core.schedule_cursors (schedule_id, run_tenant_id, due_from)
  select id, new.id, p8_core.now() from p8_core.schedules where all_tenants for key share;
  return null;
end $$;

create or replace trigger enrol_in_schedules after insert on p8_core.tenants
for each row execute function p8_core.enrol_tenant();
