-- Exponential, with up to a quarter more as jitter. A server's Retry-After stands instead, up to a day.
create or replace function p8_core.backoff(_step p8_core.workflow_steps, _attempts int, _retry_after float8) returns interval
language sql volatile
return make_interval(secs => case
  when _retry_after is not null then least(_retry_after, 86400)
  else least(_step.backoff_seconds * 2 ^ least(_attempts - 1, 40), _step.max_backoff_seconds) * (1 + random() / 4)
end);

-- Takes the outcomes of attempts through the retry policy, and settles those that are final. The status `released`
-- gives a lease back without using an attempt, for `retry_after` or else until p8_core.wake_step.
-- `_held` says that the caller will itself pick up what is due at once.
create or replace function p8_core.conclude(
  _run p8_core.runs, _step p8_core.workflow_steps, _outcomes p8_core.outcome[], _held boolean default false
) returns p8_core.task[]
language plpgsql as $$
declare
  final p8_core.outcome[] := '{}';
  outcome p8_core.outcome;
  open p8_core.open_steps;
  used int;
begin
  foreach outcome in array _outcomes loop
    if outcome.retryable or outcome.status = 'released' then
      select * into open from p8_core.open_steps where run_id = _run.id and step_no = _step.step_no and item = outcome.item;
      used := p8_core.attempts_used(open) - (outcome.status = 'released')::int;
      if outcome.status = 'released' and outcome.retry_after is null and not open.woken then
        update p8_core.open_steps set state = 'waiting', attempts = used, due_at = null, lease = null, uncertain = true
        where run_id = _run.id and step_no = _step.step_no and item = outcome.item;
        continue;
      elsif used < _step.max_attempts then
        insert into p8_core.open_steps as again
          (run_id, root_id, tenant_id, owner_id, step_no, item, state, attempts, started_at, due_at, held, uncertain, last_error)
        values (
          _run.id, _run.root_id, _run.tenant_id, _run.owner_id, _step.step_no, outcome.item,
          case when open.lease is null then 'queued' when _step.kind = 'work' then 'offered' else 'ready' end::p8_core.step_state,
          used, coalesce(outcome.started_at, p8_core.now()), p8_core.now() + p8_core.backoff(_step, used, coalesce(outcome.retry_after, case when outcome.status = 'released' then 0 end)),
          _held, outcome.uncertain, outcome.error
        )
        on conflict (run_id, step_no, item) do update
        set state = excluded.state, attempts = excluded.attempts, due_at = excluded.due_at, held = excluded.held, lease = null,
          woken = false, uncertain = again.uncertain or excluded.uncertain, last_error = excluded.last_error;
        continue;
      end if;
    end if;
    final := array_append(final, outcome);
  end loop;

  if cardinality(final) = 0 then
    return '{}';
  end if;
  return p8_core.settle(_run, _step, final);
end $$;
