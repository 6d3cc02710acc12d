-- Spaces calls evenly. Those whose turn comes within `_horizon` seconds get a delay each, in order. The others are told
-- when to come back, one `spacing` apart from `retry_at`, so that a long line does not wake all at once.
create or replace function p8_core.take_turns(
  _name text, _tenant_id uuid, _wanted int, _horizon float8, _books boolean,
  out delays float8[], out retry_at timestamptz, out spacing interval
)
language plpgsql as $$
declare
  moment timestamptz := p8_core.now();
  horizon interval := make_interval(secs => _horizon);
  rule json := (
    select v.compiled from p8_core.definition_versions v
    where v.kind = 'rate_limit' and v.name = _name order by v.version desc limit 1
  );
  per_second float8 := rule ->> 'per_second';
  bucket_scope text := case when rule ->> 'scope' = 'deployment' then 'deployment' else _tenant_id::text end;
  paced timestamptz;
  booked timestamptz;
  first_delay float8;
begin
  spacing := make_interval(secs => 1 / per_second);
  -- Never waits: the caller holds its root, and two runs may want two buckets in opposite orders.
  if not pg_try_advisory_xact_lock(hashtext('p8 rate ' || _name), hashtext(bucket_scope)) then
    delays := '{}';
    retry_at := moment + random() * interval '100 ms';
    return;
  end if;

  select paced_until, booked_until into paced, booked from p8_core.rate_buckets where name = _name and scope = bucket_scope;
  -- An idle bucket's line has gone (its runs were cancelled), so nobody has to stand behind it.
  if paced < moment - horizon - spacing then
    booked := null;
  end if;
  paced := greatest(paced, moment);
  first_delay := extract(epoch from paced - moment);
  delays := array(
    select first_delay + turn / per_second from generate_series(0, _wanted - 1) as turn
    where first_delay + turn / per_second <= _horizon
  );
  paced := paced + cardinality(delays) * spacing;
  booked := greatest(booked, paced);
  retry_at := greatest(booked - horizon * 0.75, moment);

  insert into p8_core.rate_buckets values (_name, bucket_scope, paced, booked + _books::int * (_wanted - cardinality(delays)) * spacing)
  on conflict (name, scope) do update set paced_until = excluded.paced_until, booked_until = excluded.booked_until;
end $$;

-- For a worker, which cannot be asked to hold a step back. A second's turns may go at once, so that polling keeps up.
create or replace function p8_core.take_turn_now(_name text, _tenant_id uuid) returns boolean
language sql
return cardinality((p8_core.take_turns(_name, _tenant_id, 1, 0.99, false)).delays) > 0;
