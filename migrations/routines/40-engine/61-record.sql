create or replace function p8_core.reported(_item int, _report jsonb) returns p8_core.outcome
language sql immutable
return case _report ->> 'status'
  when 'succeeded' then p8_core.outcome(_item, 'succeeded', coalesce(_report -> 'result', 'null'), _report -> 'response')
  else p8_core.failure(
    _item, _report ->> 'error', coalesce(_report -> 'retryable' = 'true', false), (_report ->> 'retry_after')::float8,
    coalesce(_report -> 'uncertain' = 'true', false), _status => _report ->> 'status'
  )
end;

-- Takes reports on leased steps, whose roots the caller has locked. A report whose lease has ended is dropped, and one
-- step's reports are concluded together.
create or replace function p8_core.take_reports(_reports jsonb[]) returns p8_core.task[]
language plpgsql as $$
declare
  batch record;
  outcome p8_core.outcome;
  changed_roots uuid[] := '{}';
  tasks p8_core.task[] := '{}';
begin
  for batch in
    select leased.*, run, (
      select step from p8_core.workflow_steps step where (step.version_id, step.step_no) = ((run).version_id, leased.step_no)
    ) as step
    from (
      select open.run_id, open.step_no, open.state, array_agg(place) as places, array_agg(p8_core.reported(open.item, report)) as outcomes
      from unnest(_reports) with ordinality as given (report, place), p8_core.leased_steps(report ->> 'lease') open
      group by 1, 2, 3
      order by 1, 2, 3
    ) leased, lateral (select run from p8_core.runs run where id = leased.run_id limit 1) as own (run)
  loop
    if (batch.run).root_id = any (changed_roots) then
      -- An earlier batch may have closed these steps since they were read.
      tasks := tasks || p8_core.take_reports(array(select _reports[place] from unnest(batch.places) as place));
    elsif batch.state = 'aborting' then
      foreach outcome in array batch.outcomes loop
        tasks := tasks || p8_core.finish_aborting(batch.run_id, batch.step_no, outcome.item, outcome);
      end loop;
    else
      tasks := tasks || p8_core.conclude(batch.run, batch.step, batch.outcomes);
    end if;
    changed_roots := array_append(changed_roots, (batch.run).root_id);
  end loop;
  return tasks;
end $$;

-- Records results and leases what follows them. It runs no user SQL, whose failure could roll back a paid call.
-- Without `_wait` it returns the roots that are `busy`, for the runner to send alone, so that one run holds up no other.
create or replace function p8_core.record(_reports jsonb, _allowance jsonb, _wait boolean) returns json
language plpgsql security definer as $$
declare
  allowance p8_core.allowance := p8_core.allowance(_allowance);
  roots uuid[] := array(select distinct (report ->> 'root_id')::uuid from jsonb_array_elements(_reports) as report order by 1);
  busy uuid[] := '{}';
begin
  perform p8_core.relay_myself();
  allowance.user_sql := false;
  if _wait then
    perform p8_core.lock_root(root_id) from unnest(roots) as root_id;
  else
    busy := array(select unnest(roots) except (select id from (
      select id from p8_core.runs where id = any (roots) for no key update skip locked
    ) locked));
  end if;

  return json_build_object('busy', busy, 'progress', p8_core.drive(p8_core.take_reports(array(
    select report from jsonb_array_elements(_reports) as report where (report ->> 'root_id')::uuid <> all (busy)
  )), allowance));
end $$;

grant execute on function p8_core.record to p8_runner;
