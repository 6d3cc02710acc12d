-- Takes reports on leased steps, whose roots the caller has locked. A report whose lease has ended is dropped.
create or replace function p8_core.take_reports(_reports jsonb[]) returns p8_core.task[]
language plpgsql as $$
declare
  report jsonb;
  open p8_core.open_steps;
  outcome p8_core.outcome;
  batch_of p8_core.open_steps;
  batch p8_core.outcome[] := '{}';
  tasks p8_core.task[] := '{}';
begin
  -- Sorted by lease, one step's reports are neighbours and are concluded together. The null closes the last batch.
  for report in select given from unnest(array_append(_reports, null)) as given order by given ->> 'lease' collate "C" loop
    if cardinality(batch) > 0
      and starts_with(report ->> 'lease', concat_ws('_', batch_of.run_id, batch_of.step_no, '')) is not true
    then
      tasks := tasks || p8_core.end_attempts(batch_of.run_id, batch_of.step_no, batch, false);
      batch := '{}';
    end if;
    exit when report is null;

    open := p8_core.leased_step(report ->> 'lease');
    continue when open.lease is null;
    if report ->> 'status' = 'succeeded' then
      outcome := p8_core.outcome(open.item, 'succeeded', coalesce(report -> 'result', 'null'));
      outcome.response := report -> 'response';
    else
      outcome := p8_core.failure(
        open.item, report ->> 'error', coalesce(report -> 'retryable' = 'true', false), (report ->> 'retry_after')::float8,
        coalesce(report -> 'uncertain' = 'true', false)
      );
      outcome.status := report ->> 'status';
    end if;

    if open.state = 'aborting' then
      tasks := tasks || p8_core.finish_aborting(open, outcome);
    else
      batch_of := open;
      batch := array_append(batch, outcome);
    end if;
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
