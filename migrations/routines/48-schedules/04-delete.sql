-- Runs that have started go on.
create or replace function p8_core.delete_schedule(_name text, _owner uuid default null) returns void
language plpgsql security definer as $$
declare
  caller p8_core.identity := p8_core.require('data.write');
  schedule p8_core.schedules;
begin
  -- In turn with applies, which would otherwise bring it back half made.
  perform from p8_core.catalogue for share;
  select * into schedule from p8_core.schedules
  where owner_id = coalesce(_owner, caller.user_id) and name = _name and p8_core.may('read', tenant_id, owner_id);
  if not found then
    perform p8_core.refuse(404, format('there is no schedule "%s"', _name));
  elsif schedule.owner_id <> caller.user_id then
    perform p8_core.require(case when schedule.all_tenants then 'deployment.manage' else 'tenant.write' end);
  end if;
  delete from p8_core.schedules where id = schedule.id;
end $$;

grant execute on function p8_core.delete_schedule to p8_api;

-- For a workflow that is being deleted. Other users' schedules are counted and not named, since they are their data.
create or replace function p8_core.release_workflow(_workflow text, _drop_schedules boolean) returns void
language plpgsql as $$
declare
  caller_id uuid := p8.user_id();
  users text;
begin
  delete from p8_core.schedules where workflow = _workflow and _drop_schedules;
  select concat_ws(
    ' and ',
    string_agg(format('schedule "%s"', name), ', ' order by name) filter (where owner_id = caller_id),
    nullif(count(*) filter (where owner_id <> caller_id), 0) || ' of other users'' schedules'
  ) into users
  from p8_core.schedules
  where workflow = _workflow;
  if users <> '' then
    perform p8_core.refuse(409, format(
      'workflow "%s" is used by %s; delete those first, or add ?drop_schedules=true', _workflow, users
    ));
  end if;
end $$;
