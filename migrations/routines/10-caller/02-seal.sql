-- Any statement can call set_config, so the setting p8.caller proves nothing by itself. It holds an identity and a
-- keyed hash that is good for one transaction on one backend.

-- The key comes last and all before it but the identity has a fixed length, so one round of SHA-256 is enough.
create or replace function p8_core.signed(_identity text, _key bytea) returns text
language sql stable
return _identity || E'\n' || encode(sha256(textsend(_identity) || int4send(pg_backend_pid()) || timestamptz_send(now()) || _key), 'hex');

-- The value of the setting that makes this identity the caller.
create or replace function p8_core.sealed(_identity text) returns text
language plpgsql stable as $$
declare
  key bytea;
begin
  select seal_key into key from p8_core.deployment;
  return coalesce(p8_core.signed(_identity, key), 'nobody');
end $$;

create or replace function p8_core.identity_of(_user_id uuid) returns text
language plpgsql stable as $$
declare
  stored text;
begin
  select identity into stored from p8_core.users where id = _user_id;
  return stored;
end $$;

-- Returns the seal that it replaced, for p8_core.unseal.
create or replace function p8_core.seal(_user_id uuid) returns text
language plpgsql as $$
declare
  previous text := coalesce(current_setting('p8.caller', true), '');
begin
  perform set_config('p8.caller', p8_core.sealed(p8_core.identity_of(_user_id)), true);
  return previous;
end $$;

create or replace function p8_core.unseal(_previous text) returns void
language plpgsql as $$
begin
  perform set_config('p8.caller', _previous, true);
end $$;

-- Holds the caller to some entities for the rest of the transaction. It can take away and never add; null changes nothing.
create or replace function p8_core.narrow(_entities jsonb) returns void
language plpgsql security definer as $$
declare
  caller p8_core.identity;
  kept text[];
begin
  if _entities is not null then
    caller := p8_core.caller();
    kept := array(select name from jsonb_array_elements_text(_entities) as name where p8_core.within(caller, name));
    perform set_config('p8.caller', p8_core.sealed(p8_core.with_field(p8_core.checked_identity(), 6, kept::text)), true);
  end if;
end $$;

grant execute on function p8_core.narrow to p8_runner;

-- For the servers, which have checked a key or hold a lease. It seals the rest of the transaction.
create or replace function p8_core.act_as(_user_id uuid) returns boolean
language plpgsql security definer set enable_seqscan = off as $$
declare
  sealed text;
begin
  select p8_core.signed(identity, seal_key) into sealed from p8_core.users, p8_core.deployment where id = _user_id;
  return set_config('p8.caller', coalesce(sealed, 'nobody'), true) is not null and p8_core.relay_myself();
end $$;

grant execute on function p8_core.act_as to p8_runner;
