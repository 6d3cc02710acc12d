-- When a run began, if it or its undoing is still going on.
create or replace function p8_core.live_since(_run_id uuid) returns timestamptz
language sql stable
return (select created_at from p8_core.runs where id = _run_id and 'running' in (status, compensation));

-- The schedules that have cursors due, longest due first. A due time before `late_before` counts as missed.
create or replace function p8_core.due_schedules(_limit int) returns json
language plpgsql security definer as $$
declare
  moment timestamptz := p8_core.now();
  -- On AWS a tick comes once a minute, and may itself be a minute late.
  late_before timestamptz := moment - interval '2 minutes';
begin
  return to_json(array(
    select json_build_object(
      'id', s.id, 'version', s.version, 'cron', s.cron, 'timezone', s.timezone, 'catch_up', s.catch_up,
      'workflow_version_id', v.id, 'input_schema', v.compiled -> 'input_schema',
      'input', case when json_typeof(v.compiled -> 'input_schema') = 'object' then s.input end,
      'now', moment, 'late_before', late_before, 'cursors', due.cursors
    )
    from (
      select schedule_id, json_agg(json_build_object('run_tenant_id', run_tenant_id, 'due_from', due_from)) as cursors
      from (
        select c.* from p8_core.schedule_cursors c
        join p8_core.schedules s on s.id = c.schedule_id
        -- Missed runs that may not overlap stay due, and go one after another.
        where c.due_from <= moment and not (s.catch_up = 'all' and s.overlap = 'skip' and exists (
          select from p8_core.live_since(c.last_run_id) as since
          where since is not null and c.due_from <= greatest(since, late_before)
        ))
        order by c.due_from
        limit _limit
        for no key update of c skip locked
        for share of s skip locked
      ) page
      group by schedule_id
    ) due
    join p8_core.schedules s on s.id = due.schedule_id
    left join p8_core.definitions d on (d.kind, d.name) = ('workflow', s.workflow)
    left join p8_core.definition_versions v on v.id = d.version_id
  ));
end $$;

grant execute on function p8_core.due_schedules to p8_tick;
