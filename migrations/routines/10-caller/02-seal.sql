-- Any statement can call set_config, so the setting p8.caller proves nothing by itself. It holds an identity and a
-- keyed hash that is good for one transaction on one backend.

-- The key comes last and all before it but the identity has a fixed length, so one round of SHA-256 is enough.
create or replace function p8_core.signature(_identity text, _key bytea) returns text
language sql stable
return encode(sha256(convert_to(_identity, 'utf8') || int4send(pg_backend_pid()) || timestamptz_send(now()) || _key), 'hex');

create or replace function p8_core.identity_of(_user_id uuid, _depth int default 0) returns p8_core.identity
language plpgsql stable as $$
declare
  identity p8_core.identity;
  granted text[];
begin
  select id, tenant_id, roles, '{}', _depth, null into identity from p8_core.users where id = _user_id;
  if not found then
    return null;
  end if;
  for role_no in 1 .. cardinality(identity.roles) loop
    select permissions into granted from p8_core.roles where name = identity.roles[role_no];
    identity.permissions := identity.permissions || granted;
  end loop;
  return identity;
end $$;

-- An identity as tab-separated fields. Policies want one field, and parsing a whole record would be most of their cost.
create or replace function p8_core.identity_text(_identity p8_core.identity) returns text
language plpgsql stable as $$
begin
  return _identity.user_id::text || E'\t' || _identity.tenant_id::text || E'\t' || array_to_string(_identity.permissions, ',')
    || E'\t' || coalesce(_identity.entities::text, '') || E'\t' || _identity.depth::text || E'\t' || _identity.roles::text;
end $$;

create or replace function p8_core.field(_identity text, _place int) returns text
language sql immutable
return split_part(_identity collate "C", E'\t', _place);

create or replace function p8_core.has_permission(_identity text, _permission text) returns boolean
language sql immutable
return coalesce(strpos(',' || p8_core.field(_identity, 3) || ',', ',' || _permission || ',') > 0, false);

-- The value of the setting that makes this identity the caller.
create or replace function p8_core.sealed(_identity p8_core.identity) returns text
language plpgsql stable as $$
declare
  identity text := p8_core.identity_text(_identity);
  key bytea;
begin
  select seal_key into key from p8_core.deployment;
  return coalesce(identity || E'\n' || p8_core.signature(identity, key), 'nobody');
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
begin
  if _entities is not null then
    caller := p8_core.caller();
    caller.entities := array(select name from jsonb_array_elements_text(_entities) as name where p8_core.within(caller, name));
    perform set_config('p8.caller', p8_core.sealed(caller), true);
  end if;
end $$;

grant execute on function p8_core.narrow to p8_runner;

-- For the servers, which have checked a key or hold a lease. It seals the rest of the transaction.
create or replace function p8_core.act_as(_user_id uuid) returns boolean
language plpgsql security definer as $$
begin
  perform set_config('p8.caller', p8_core.sealed(p8_core.identity_of(_user_id)), true), p8_core.relay_myself();
  return true;
end $$;

grant execute on function p8_core.act_as to p8_runner;
