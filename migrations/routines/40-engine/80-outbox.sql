-- The setting p8.outbox lasts one transaction: empty until a server says that it will relay, or a row is written.
create or replace function p8_core.relay_myself() returns boolean
language sql
return case when current_setting('p8.outbox', true) <> '' then true else set_config('p8.outbox', 'relayed', true) is not null end;

-- Tells the relay about a plain SQL client's write. The tick would find it anyway, so this never fails the write.
create or replace function p8_core.ring_relay() returns void
language plpgsql as $$
declare
  arn text := (select relay_arn from p8_core.deployment);
begin
  if arn is null then
    perform pg_notify('p8_outbox', '');
  else
    -- This leaves before the commit, so the relay is told which transaction to wait for.
    perform aws_lambda.invoke(
      function_name => arn, payload => json_build_object('xid', pg_current_xact_id()::text), invocation_type => 'Event'
    );
  end if;
exception when others then
  raise warning 'could not ring the relay (%); the next tick will take over', sqlerrm;
end $$;

create or replace function p8_core.announce(_tenant_id uuid, _root_id uuid, _due_at timestamptz, _messages int default 1)
returns void
language plpgsql as $$
begin
  insert into p8_core.outbox (tenant_id, root_id, due_at)
  select _tenant_id, _root_id, _due_at from generate_series(1, _messages);

  if coalesce(current_setting('p8.outbox', true), '') = '' then
    perform p8_core.ring_relay();
  end if;
  perform set_config('p8.outbox', 'written', true);
end $$;

-- A message for each 100 steps of a root that fall due together. SQS delays a message by 15 minutes at most, so later
-- ones are left to the tick.
create or replace function p8_core.announce_open_steps() returns trigger
language plpgsql as $$
begin
  if exists (select from written where not held and due_at is not null and state in ('queued', 'ready', 'waiting')) then
    perform p8_core.announce(tenant_id, root_id, max(due_at), greatest(1, ceil(count(*) filter (where state = 'ready') / 100.0))::int)
    from written
    where not held and state in ('queued', 'ready', 'waiting') and due_at <= p8_core.now() + interval '15 minutes'
    group by tenant_id, root_id, date_bin('100 ms', due_at, 'epoch');
  end if;
  return null;
end $$;

create or replace trigger announce_inserted after insert on p8_core.open_steps
referencing new table as written for each statement execute function p8_core.announce_open_steps();

create or replace trigger announce_updated after update on p8_core.open_steps
referencing new table as written for each statement execute function p8_core.announce_open_steps();

-- Deletes the rows that the queue has accepted, and leases the next ones. A relay that dies leaves its rows to another.
create or replace function p8_core.exchange_outbox(_sent jsonb, _limit int) returns json
language plpgsql security definer as $$
declare
  moment timestamptz := p8_core.now();
  envelopes json;
begin
  delete from p8_core.outbox where id = any (array(select jsonb_array_elements_text(_sent)::bigint));

  with leased as (
    update p8_core.outbox set leased_until = moment + interval '30 seconds'
    where id = any (array(
      select id from p8_core.outbox where leased_until <= moment order by id limit _limit for update skip locked
    ))
    -- The clock is read again: a row written since would seem not yet due, and SQS delays by whole seconds.
    returning id::text, tenant_id, root_id, least(900, greatest(0, extract(epoch from due_at - p8_core.now()))) as delay_seconds
  )
  select json_agg(leased) into envelopes from leased;
  return coalesce(envelopes, '[]');
end $$;

create or replace function p8_core.transaction_is_open(_xid xid8) returns boolean
language sql
return pg_xact_status(_xid) = 'in progress';

grant execute on function p8_core.exchange_outbox, p8_core.transaction_is_open to p8_relay;
