-- One round of p8.wait: `over`, `busy` (call again at once), `idle`, or `interrupted` by the statement timeout.
-- It runs the steps of the caller's own runs only, so that no session runs SQL for anyone else.
create or replace function p8.advance(run_id uuid) returns text
language plpgsql security definer as $$
declare
  run p8_core.runs := p8_core.run_of(run_id);
begin
  if not p8_core.may('read', run.tenant_id, run.owner_id) then
    perform p8_core.refuse(404, format('there is no run %s', run_id));
  elsif run.status <> 'running' and run.compensation <> 'running' then
    return 'over';
  elsif run.owner_id <> p8.user_id() or not exists (
    select from p8_core.open_steps
    where root_id = run.root_id and state = any ('{queued, waiting, running, aborting}') and due_at <= (select p8_core.now())
  ) then
    return 'idle';
  end if;
  set constraints all immediate;
  return case
    when (p8_core.advance_root(run.root_id, p8_core.allowance('{"user_sql": true}'), false)).interrupted then 'interrupted'
    else 'busy'
  end;
end $$;

-- Runs in-database steps and polls, committing in between. It returns how the run stands when it ends, at `timeout`, or
-- shortly before the login's statement_timeout. A procedure that commits can have no SET clause, so names are qualified.
create or replace procedure p8.wait(
  run_id uuid, timeout interval default null,
  inout status text default null, inout output jsonb default null, inout error text default null
)
language plpgsql as $$
declare
  statement_limit interval := nullif(pg_catalog.current_setting('statement_timeout')::interval, '0');
  give_up_at timestamptz := pg_catalog.statement_timestamp() + least(timeout, statement_limit * 0.9);
  pause float8 := 0.002;
  round text;
begin
  loop
    round := p8.advance(run_id);
    commit;
    exit when round in ('over', 'interrupted') or pg_catalog.clock_timestamp() >= give_up_at;
    if round = 'idle' then
      perform pg_catalog.pg_sleep(pause);
      pause := least(pause * 1.5, 0.05);
    end if;
  end loop;
  select run.status, run.output, run.error into status, output, error from p8.runs run where run.id = run_id;
end $$;

create or replace function p8.cancel(run_id uuid) returns void
language plpgsql security definer as $$
begin
  perform p8_core.cancel_run(run_id);
end $$;

create or replace function p8.retry(run_id uuid) returns void
language plpgsql security definer as $$
begin
  perform p8_core.retry_run(run_id);
end $$;

create or replace function p8.signal(run_id uuid, step_id text, value jsonb default 'null', index int default null) returns void
language plpgsql security definer as $$
begin
  perform p8_core.signal_run(run_id, step_id, value, index);
end $$;

grant execute on routine p8.advance, p8.wait, p8.cancel, p8.retry, p8.signal to p8_client;
