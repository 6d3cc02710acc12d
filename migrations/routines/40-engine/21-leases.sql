create or replace function p8_core.lease_name(_run_id uuid, _step_no int, _item int, _lease uuid) returns text
language sql stable
return concat_ws('_', _run_id, _step_no, _item, _lease);

-- Whether this is the row that a lease names, and that lease still holds it.
create or replace function p8_core.is_held_by(_open p8_core.open_steps, _lease text) returns boolean
language sql stable
return _open.run_id = split_part(_lease, '_', 1)::uuid and _open.step_no = split_part(_lease, '_', 2)::int
  and _open.item = split_part(_lease, '_', 3)::int and _open.lease = split_part(_lease, '_', 4)::uuid;

create or replace function p8_core.leased_steps(_lease text) returns setof p8_core.open_steps
language sql stable as $$
  select * from p8_core.open_steps open where p8_core.is_held_by(open, _lease) limit 1
$$;

-- The fence around a handler's own writes: it keeps the lease from being taken away before this transaction commits.
create or replace function p8_core.hold_lease(_lease text) returns p8_core.open_steps
language plpgsql security definer as $$
declare
  open p8_core.open_steps;
begin
  select * into open from p8_core.open_steps step where p8_core.is_held_by(step, _lease) and state = 'running' for share;
  if not found then
    perform p8_core.refuse(409, 'this lease has ended: the step was cancelled, finished or given to another attempt');
  end if;
  return open;
end $$;

-- Extends the leases that are running low, and returns those that have ended.
create or replace function p8_core.renew_leases(_leases jsonb, _lease_seconds float8) returns text[]
language plpgsql security definer as $$
declare
  lease_length interval := make_interval(secs => _lease_seconds);
  moment timestamptz := p8_core.now();
  name text;
  open p8_core.open_steps;
  ended text[] := '{}';
begin
  for name in select jsonb_array_elements_text(_leases) loop
    select * into open from p8_core.leased_steps(name);
    if open.state is distinct from 'running' then
      ended := array_append(ended, name);
    elsif open.due_at < moment + lease_length * 0.75 then
      update p8_core.open_steps set due_at = moment + lease_length
      where (run_id, step_no, item) = (
        select run_id, step_no, item from p8_core.open_steps
        where run_id = open.run_id and step_no = open.step_no and item = open.item and lease = open.lease
        for no key update skip locked
      );
    end if;
  end loop;
  return ended;
end $$;

grant execute on function p8_core.hold_lease, p8_core.renew_leases to p8_runner;

-- Starts an attempt at each item of these calls, with one write for all of their runs. Gives what the runner needs.
create or replace function p8_core.lease_calls(_calls p8_core.call[], _lease_seconds float8) returns json[]
language plpgsql as $$
declare
  moment timestamptz := p8_core.now();
  -- These leases never leave their runner, so one token serves them all.
  token uuid := gen_random_uuid();
  leased record;
  call p8_core.call;
  place int;
  attempts json[] := '{}';
  claims json[] := '{}';
begin
  -- Rows come back in the order that they went in.
  for leased in
    insert into p8_core.open_steps as open
      (run_id, root_id, tenant_id, owner_id, step_no, item, state, attempts, started_at, due_at, lease)
    select run_id, root_id, tenant_id, owner_id, step_no, unnest(items), 'running', 1, moment,
      moment + make_interval(secs => _lease_seconds), token
    from unnest(_calls)
    on conflict (run_id, step_no, item) do update
    set state = 'running', attempts = open.attempts + 1, due_at = excluded.due_at, lease = excluded.lease
    returning open.item, open.attempts
  loop
    place := cardinality(attempts) + 1;
    if place = 1 then
      call := _calls[cardinality(claims) + 1];
    end if;
    attempts := array_append(attempts, json_build_object(
      'lease', p8_core.lease_name(call.run_id, call.step_no, leased.item, token), 'attempt', leased.attempts,
      'input', call.inputs[place]::json, 'delay_seconds', coalesce(call.delays[place], 0),
      'idempotency_key', p8_core.idempotency_key(call.run_id, call.step_no, leased.item)
    ));
    if place = cardinality(call.items) then
      claims := array_append(claims, json_build_object(
        'run_id', call.run_id, 'root_id', call.root_id, 'tenant_id', call.tenant_id, 'owner_id', call.owner_id,
        'name', call.name, 'kind', call.kind, 'spec', call.spec, 'output_schema', call.output_schema,
        'timeout_seconds', call.timeout_seconds, 'attempts', attempts
      ));
      attempts := '{}';
    end if;
  end loop;
  return claims;
end $$;
