-- For a root whose delivery keeps dying. Its leases are judged by the retry policy. If an in-database step is next, the
-- run first goes on one step to a transaction, which finds the culprit, and that step fails at `_max_stalls`.
create or replace function p8_core.report_stall(_root_id uuid, _reason text, _max_stalls int) returns p8_core.progress
language plpgsql security definer as $$
declare
  suspect p8_core.task;
  stalled int;
  run p8_core.runs;
begin
  perform p8_core.relay_myself(), p8_core.lock_root(_root_id);
  suspect := (p8_core.due_tasks(_root_id, 'queued', 1))[1];
  if suspect.run_id is not null then
    update p8_core.runs set one_at_a_time = true where id = _root_id and not one_at_a_time;
    if not found then
      update p8_core.open_steps set stalls = stalls + 1, tried = false, held = true
      where run_id = suspect.run_id and step_no = suspect.step_no and item = suspect.items[1] and tried
      returning stalls into stalled;
    end if;
  end if;

  if stalled >= _max_stalls then
    run := p8_core.run_of(suspect.run_id);
    perform p8_core.drive(
      p8_core.conclude(run, p8_core.step_of(run, suspect.step_no), array[p8_core.failure(suspect.items[1], _reason, _died => true)]),
      p8_core.allowance()
    );
  end if;
  return p8_core.advance_root(_root_id, p8_core.allowance(), true);
end $$;

grant execute on function p8_core.report_stall to p8_runner, p8_dead_letter;

-- Roots that no message is seeing to: a lease or a wait has run out, or a step has been due for longer than a message takes.
create or replace function p8_core.overdue_roots(_grace_seconds float8, _after uuid, _limit int) returns json
language plpgsql security definer as $$
declare
  moment timestamptz := p8_core.now();
begin
  return coalesce((
    select json_agg(overdue order by root_id) from (
      select distinct on (root_id) root_id, tenant_id
      from p8_core.open_steps
      where root_id > _after and due_at <= moment and state <> 'offered'
        and (state not in ('queued', 'ready') or due_at <= moment - make_interval(secs => _grace_seconds))
      order by root_id
      limit _limit
    ) overdue
  ), '[]');
end $$;

grant execute on function p8_core.overdue_roots to p8_tick;

-- For a server that is alone with its database, as it starts: every runner's lease was its own, before it died.
create or replace function p8_core.expire_runner_leases() returns void
language sql security definer as $$
  update p8_core.open_steps set due_at = p8_core.now() where lease is not null and queue is null;
$$;

grant execute on function p8_core.expire_runner_leases to p8_tick;
