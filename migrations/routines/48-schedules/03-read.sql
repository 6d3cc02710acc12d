call p8_core.protect('p8_core.schedules');
call p8_core.protect('p8_core.schedule_versions');
call p8_core.protect('p8_core.schedule_firings');

drop policy if exists p8_read on p8_core.schedule_cursors;
create policy p8_read on p8_core.schedule_cursors for select to p8_api
using (schedule_id in (select id from p8_core.schedules));
grant select on p8_core.schedule_cursors to p8_api;

-- The caller's own schedule, or with `_owner` another's that the caller may read.
create or replace function p8_core.find_schedule(_name text, _owner uuid) returns p8_core.schedules
language plpgsql stable as $$
declare
  schedule p8_core.schedules;
begin
  select * into schedule from p8_core.schedules where owner_id = coalesce(_owner, p8.user_id()) and name = _name;
  if not found then
    perform p8_core.refuse(404, format('there is no schedule "%s"', _name));
  end if;
  return schedule;
end $$;

-- Newest first.
create or replace function p8_core.list_firings(
  _name text, _limit int, _owner uuid default null, _outcome text default null, _after bigint default 9223372036854775807
) returns json
language plpgsql stable as $$
declare
  schedule p8_core.schedules := p8_core.find_schedule(_name, _owner);
begin
  return (
    select p8_core.page(array_agg(item), array_agg(id::text), _limit)
    from (
      select id, json_build_object(
        'scheduled_at', scheduled_at, 'tenant', run_tenant, 'outcome', outcome, 'run', run_id, 'reason', reason
      ) as item
      from p8_core.schedule_firings
      where schedule_id = schedule.id and id < _after and outcome = coalesce(_outcome, outcome)
      order by id desc
      limit _limit + 1
    ) firing
  );
end $$;

-- `timing` is what the next due time follows from.
create or replace function p8_core.get_schedule(_name text, _owner uuid default null, _version int default null) returns json
language plpgsql stable as $$
declare
  schedule p8_core.schedules := p8_core.find_schedule(_name, _owner);
  shown p8_core.schedule_versions;
begin
  select * into shown from p8_core.schedule_versions where schedule_id = schedule.id and version = coalesce(_version, schedule.version);
  if not found then
    perform p8_core.refuse(404, format('there is no schedule "%s" with version %s', _name, _version));
  end if;
  return json_build_object(
    'kind', 'schedule', 'name', _name, 'version', shown.version, 'document', shown.document, 'tools', '[]'::json,
    'versions', array(
      select json_build_object('version', version, 'created_at', created_at)
      from p8_core.schedule_versions where schedule_id = schedule.id order by version desc
    ),
    'firings', p8_core.list_firings(_name, 20, _owner) -> 'items',
    'timing', json_build_object(
      'cron', schedule.cron, 'timezone', schedule.timezone,
      'due_from', (select min(due_from) from p8_core.schedule_cursors where schedule_id = schedule.id)
    )
  );
end $$;

grant execute on function p8_core.find_schedule, p8_core.list_firings, p8_core.get_schedule to p8_api;
