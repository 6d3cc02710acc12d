-- Leases as many of an outbound step's items as the caller and the rate limit allow, and leaves the rest ready.
create or replace function p8_core.dispatch(
  _run p8_core.runs, _step p8_core.workflow_steps, _items int[], _allowance p8_core.allowance,
  out claims json, out claimed int, out failures p8_core.outcome[]
)
language plpgsql as $$
declare
  -- Longer than SQS's one-second steps of delay, so that a limited step's calls keep flowing between messages.
  horizon constant float8 := 2;
  -- A turn pauses by itself when its invocation runs low, so it needs time only for one call.
  seconds float8 := case when _step.kind = 'agent' then least(_step.timeout_seconds, 180) else _step.timeout_seconds end;
  wanted int := case when seconds <= _allowance.seconds then least(cardinality(_items), _allowance.claims) else 0 end;
  turns record;
  delays float8[];
  leased record;
begin
  claimed := wanted;
  if wanted > 0 and _step.rate_key is not null then
    turns := p8_core.take_turns(_step.rate_key, _run.tenant_id, wanted, horizon, true);
    delays := turns.delays;
    claimed := cardinality(delays);
    for place in claimed + 1 .. wanted loop
      perform p8_core.park(_run, _step, _items[place:place], 'ready', turns.retry_at + (place - claimed - 1) * turns.spacing);
    end loop;
  end if;

  if wanted < cardinality(_items) then
    perform p8_core.park(_run, _step, _items[wanted + 1:], 'ready', p8_core.now());
  end if;
  if claimed > 0 then
    leased := p8_core.lease_steps(_run, _step, _items[:claimed], _allowance.lease_seconds, delays);
    claims := leased.claims;
    failures := leased.failures;
  end if;
end $$;
