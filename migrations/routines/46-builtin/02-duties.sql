-- Whoever leaves work for a built-in run calls `wake` in that transaction, and so holds a shared lock on a duty until it
-- commits. A run gives up its duty only under an exclusive lock, and looks for work once more when it has that. So no
-- work goes unseen, and neither side ever waits for the other.

create or replace function p8_core.start_duty(_duty p8_core.duties, _delay interval) returns void
language plpgsql as $$
begin
  _duty.run_id := p8_core.start_builtin(_duty.workflow, _duty.tenant_id, _duty.owner_id, _duty.input, _delay);
  _duty.taken := false;
  insert into p8_core.duties values (_duty.*);
end $$;

create or replace function p8_core.join_duty(_duty p8_core.duties) returns boolean
language plpgsql as $$
begin
  perform from p8_core.duties duty
  where (owner_id, workflow, input) = (_duty.owner_id, _duty.workflow, _duty.input)
    and (select status from p8_core.runs where id = duty.run_id) = 'running'
  order by taken desc
  limit 1
  for key share skip locked;
  return found;
end $$;

-- The delay gathers the writes that follow into one batch.
create or replace function p8_core.wake(_workflow text, _tenant_id uuid, _owner_id uuid, _input jsonb) returns void
language plpgsql as $$
declare
  duty p8_core.duties := (null, _workflow, _tenant_id, _owner_id, _input, false, 0);
  joined boolean := false;
begin
  if current_setting('transaction_isolation') = 'read committed' then
    joined := p8_core.join_duty(duty);
  else
    -- An older snapshot may show a duty that has gone, which must not fail the write.
    begin
      joined := p8_core.join_duty(duty);
    exception when serialization_failure then
    end;
  end if;
  if not joined then
    perform p8_core.start_duty(duty, '500 ms');
  end if;
end $$;

-- Whether this run is the one to do the work. That one takes over the duties of the others, which then just end.
create or replace function p8_core.take_duty(_run p8_core.runs) returns boolean
language plpgsql as $$
declare
  others uuid[];
begin
  perform pg_advisory_xact_lock(hashtext('p8 duty ' || _run.workflow), hashtext(_run.owner_id::text));
  others := array(
    select run_id from p8_core.duties
    where (owner_id, workflow, input) = (_run.owner_id, _run.workflow, _run.input) and run_id <> _run.id
  );
  update p8_core.duties set taken = true
  where run_id = _run.id and not exists (
    select from p8_core.duties other join p8_core.runs on id = other.run_id
    where other.run_id = any (others) and other.taken and status = 'running'
  );
  if not found then
    return false;
  end if;
  delete from p8_core.duties
  where run_id in (select run_id from p8_core.duties where run_id = any (others) for update skip locked);
  return true;
end $$;

-- Whether the run may end. `_has_work` is a query on $1, the run, that gives a row while there is work to do.
create or replace function p8_core.end_duty(_run p8_core.runs, _has_work text) returns boolean
language plpgsql as $$
declare
  has_work boolean;
begin
  if not exists (select from p8_core.duties where run_id = _run.id) then
    return true;
  end if;
  -- Writers that meet the lock start another run, so it is taken only when there seems to be no work.
  execute format('select exists (%s)', _has_work) into has_work using _run;
  perform from p8_core.duties where run_id = _run.id and not has_work for update skip locked;
  if not found then
    return false;
  end if;
  execute format('delete from p8_core.duties where run_id = ($1).id and not exists (%s)', _has_work) using _run;
  return not exists (select from p8_core.duties where run_id = _run.id);
end $$;

-- A step that gets somewhere starts its attempts afresh, so that passing faults do not add up over a long job.
create or replace function p8_core.note_progress(_open p8_core.open_steps) returns void
language sql as $$
  update p8_core.duties set failures = 0 where run_id = _open.run_id and failures > 0;
  update p8_core.open_steps set attempts = 1, last_error = null
  where (run_id, step_no, item) = (_open.run_id, _open.step_no, _open.item) and attempts > 1;
$$;

-- Starts another run for each duty whose run failed or was cancelled, after 10 s, doubling up to 15 minutes.
create or replace function p8_core.resume_duties() returns void
language plpgsql security definer as $$
declare
  duty p8_core.duties;
begin
  perform p8_core.relay_myself();
  for duty in
    delete from p8_core.duties
    where run_id in (
      select run_id from p8_core.duties d left join p8_core.runs run on run.id = d.run_id
      where run.id is null or run.finished_at < p8_core.now() - least(900, 10 * 2 ^ least(failures, 10)) * interval '1 second'
      limit 1000
      for update of d skip locked
    )
    returning *
  loop
    duty.failures := duty.failures + 1;
    perform p8_core.start_duty(duty, '0');
  end loop;
end $$;

grant execute on function p8_core.resume_duties to p8_tick;
