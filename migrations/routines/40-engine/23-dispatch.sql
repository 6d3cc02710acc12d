-- Picks as many of an outbound step's items as the caller and the rate limit allow, and leaves the rest ready.
-- `failures` are items whose input has no value.
create or replace function p8_core.dispatch(
  _run p8_core.runs, _step p8_core.workflow_steps, _items int[], _allowance p8_core.allowance,
  out call p8_core.call, out failures p8_core.outcome[]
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
  claimed int := wanted;
  template jsonb := _step.input;
  item_values jsonb[];
  tried p8_core.rendering;
  items int[] := '{}';
  inputs text[] := '{}';
begin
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

  if claimed > 1 then
    template := p8_core.fill_shared(template, _run);
    item_values := array(
      select (select value from p8_core.matrix_items where run_id = _run.id and step_no = _step.step_no and item = wanted_item)
      from unnest(_items[:claimed]) as wanted_item
    );
  end if;
  for place in 1 .. claimed loop
    tried := p8_core.try_render(template, _run, _step.step_no, _items[place], null, item_values[place]);
    if tried.error is null then
      items := array_append(items, _items[place]);
      inputs := array_append(inputs, tried.rendered);
    else
      failures := array_append(failures, p8_core.failure(_items[place], tried.error));
    end if;
  end loop;
  call := (
    _run.id, _run.root_id, _run.tenant_id, _run.owner_id, _step.step_no, items, inputs, delays,
    _step.name, _step.kind, _step.spec, _step.output_schema, _step.timeout_seconds
  );
end $$;
