create or replace function p8_core.reported(_item int, _report jsonb) returns p8_core.outcome
language sql immutable
return case _report ->> 'status'
  when 'succeeded' then p8_core.outcome(_item, 'succeeded', coalesce(_report -> 'result', 'null'), _report -> 'response')
  else p8_core.failure(
    _item, _report ->> 'error', coalesce(_report -> 'retryable' = 'true', false), (_report ->> 'retry_after')::float8,
    coalesce(_report -> 'uncertain' = 'true', false), _status => _report ->> 'status'
  )
end;

-- Settles the running steps that these reports say have succeeded. A success closes no other step and needs no policy,
-- so those of all runs are written at once.
create or replace function p8_core.take_successes(_reports jsonb, _roots uuid[], out tasks p8_core.task[], out taken int)
language plpgsql as $$
declare
  moment timestamptz := p8_core.now();
  batch record;
  places tid[] := '{}';
  last_run_id uuid;
  side_by_side boolean := false;
begin
  tasks := '{}';
  for batch in
    with succeeded as (
      select open.*, report from jsonb_array_elements(_reports) as report, lateral (
        -- The lock keeps a heartbeat from moving the row.
        select ctid as place, run_id, tenant_id, owner_id, step_no, item, attempts, started_at from p8_core.open_steps open
        where p8_core.is_held_by(open, report ->> 'lease') and state = 'running' and root_id = any (_roots)
        limit 1 for update
      ) open
      where report ->> 'status' = 'succeeded'
    ), written as (
      insert into p8_core.step_results
        (run_id, tenant_id, owner_id, started_at, finished_at, step_no, item, attempts, uncertain, died, status, result, response)
      select run_id, tenant_id, owner_id, started_at, moment, step_no, item, attempts, false, false, 'succeeded',
        coalesce(report -> 'result', 'null'), report -> 'response'
      from succeeded
    )
    select grouped.places, run, (
      select step from p8_core.workflow_steps step where (step.version_id, step.step_no) = ((run).version_id, grouped.step_no)
    ) as step
    from (select run_id, step_no, array_agg(place) as places from succeeded group by 1, 2 order by 1, 2) grouped,
      lateral (select run from p8_core.runs run where id = grouped.run_id limit 1) as own (run)
  loop
    places := places || batch.places;
    tasks := tasks || p8_core.next_tasks(batch.run, batch.step, cardinality(batch.places));
    side_by_side := side_by_side or (batch.run).id is not distinct from last_run_id;
    last_run_id := (batch.run).id;
  end loop;

  delete from p8_core.open_steps where ctid = any (places);
  taken := cardinality(places);
  if side_by_side then
    -- Each need of a join has found the others settled.
    tasks := array(select distinct task from unnest(tasks) as task order by 1);
  end if;
end $$;

-- Takes reports on leased steps under these roots, which the caller has locked. A report whose lease has ended is
-- dropped, and one step's reports are concluded together.
create or replace function p8_core.take_reports(_reports jsonb, _roots uuid[]) returns p8_core.task[]
language plpgsql as $$
declare
  successes record := p8_core.take_successes(_reports, _roots);
  tasks p8_core.task[] := successes.tasks;
  batch record;
  outcome p8_core.outcome;
  run p8_core.runs;
  changed_roots uuid[] := '{}';
begin
  if successes.taken = jsonb_array_length(_reports) then
    return tasks;
  end if;

  for batch in
    select open.root_id, open.run_id, open.step_no, open.state, jsonb_agg(report) as reports,
      array_agg(p8_core.reported(open.item, report)) as outcomes
    from jsonb_array_elements(_reports) as report, p8_core.leased_steps(report ->> 'lease') open
    where open.root_id = any (_roots)
    group by 1, 2, 3, 4
    order by 2, 3, 4
  loop
    if batch.root_id = any (changed_roots) then
      -- An earlier batch may have closed these steps since they were read.
      tasks := tasks || p8_core.take_reports(batch.reports, _roots);
    elsif batch.state = 'aborting' then
      foreach outcome in array batch.outcomes loop
        tasks := tasks || p8_core.finish_aborting(batch.run_id, batch.step_no, outcome.item, outcome);
      end loop;
    else
      run := p8_core.run_of(batch.run_id);
      tasks := tasks || p8_core.conclude(run, p8_core.step_of(run, batch.step_no), batch.outcomes);
    end if;
    changed_roots := array_append(changed_roots, batch.root_id);
  end loop;
  return tasks;
end $$;

-- Records results and leases what follows them. It runs no user SQL, whose failure could roll back a paid call.
-- Without `_wait` it leaves out the roots that are busy, for the runner to send alone, so that one run holds up no other.
create or replace function p8_core.record(_reports jsonb, _allowance jsonb, _wait boolean) returns json
language plpgsql security definer as $$
declare
  allowance p8_core.allowance := p8_core.allowance(_allowance);
  roots uuid[] := array(select jsonb_array_elements_text(jsonb_path_query_array(_reports, '$[*].root_id'))::uuid);
begin
  perform p8_core.relay_myself();
  allowance.user_sql := false;
  if _wait then
    perform p8_core.lock_root(root_id) from (select distinct unnest(roots) order by 1) as given (root_id);
  else
    roots := array(select id from p8_core.runs where id = any (roots) for no key update skip locked);
  end if;
  return json_build_object('roots', roots, 'progress', p8_core.drive(p8_core.take_reports(_reports, roots), allowance));
end $$;

grant execute on function p8_core.record to p8_runner;
