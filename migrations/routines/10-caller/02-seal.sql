-- Any statement can call set_config, so the setting p8.caller proves nothing by itself. It holds an identity behind a
-- keyed hash that is good for one transaction on one backend.

create or replace function p8_core.signature(_identity text) returns text
language plpgsql stable as $$
declare
  key bytea := (select seal_key from p8_core.deployment);
  message text := concat_ws('|', _identity, pg_backend_pid(), extract(epoch from transaction_timestamp()));
begin
  return encode(sha256(key || sha256(key || convert_to(message, 'utf8'))), 'hex');
end $$;

create or replace function p8_core.identity_of(_user_id uuid, _depth int default 0) returns p8_core.identity
language plpgsql stable as $$
begin
  return (
    select (
      u.id, u.tenant_id, u.roles,
      array(select unnest(r.permissions) from p8_core.roles r where r.name = any (u.roles)), _depth, null
    )::p8_core.identity
    from p8_core.users u
    where u.id = _user_id
  );
end $$;

-- Returns the seal that it replaced, for p8_core.unseal.
create or replace function p8_core.seal(_user_id uuid, _depth int default 0) returns text
language plpgsql as $$
declare
  previous text := coalesce(current_setting('p8.caller', true), '');
  identity text := p8_core.identity_of(_user_id, _depth)::text;
begin
  perform set_config('p8.caller', coalesce(p8_core.signature(identity) || identity, 'nobody'), true);
  return previous;
end $$;

create or replace function p8_core.unseal(_previous text) returns void
language plpgsql as $$
begin
  perform set_config('p8.caller', _previous, true);
end $$;

-- Null is nobody.
create or replace function p8_core.caller() returns p8_core.identity
language plpgsql stable security definer parallel restricted as $$
declare
  sealed text := current_setting('p8.caller', true);
  call_stack text;
begin
  if sealed <> '' then
    if left(sealed, 64) = p8_core.signature(substr(sealed, 65)) then
      return substr(sealed, 65)::p8_core.identity;
    end if;
    return null;
  end if;

  -- A step that empties the setting must not become the login that happens to run it, and it cannot hide its own frame.
  get diagnostics call_stack = pg_context;
  if strpos(call_stack, 'run_sandboxed(') > 0 then
    return null;
  end if;
  return p8_core.identity_of(
    (select user_id from p8_core.logins where login = to_regrole(quote_ident(session_user)))
  );
end $$;

grant execute on function p8_core.caller to p8_caller;

-- Holds the caller to some entities for the rest of the transaction. It can take away and never add; null changes nothing.
create or replace function p8_core.narrow(_entities jsonb) returns void
language plpgsql security definer as $$
declare
  caller p8_core.identity;
begin
  if _entities is not null then
    caller := p8_core.caller();
    caller.entities := array(select name from jsonb_array_elements_text(_entities) as name where p8_core.within(caller, name));
    perform set_config('p8.caller', p8_core.signature(caller::text) || caller::text, true);
  end if;
end $$;

grant execute on function p8_core.narrow to p8_runner;

-- For the servers, which have checked a key or hold a lease. It seals the rest of the transaction.
create or replace function p8_core.act_as(_user_id uuid) returns boolean
language plpgsql security definer as $$
begin
  perform p8_core.seal(_user_id), p8_core.relay_myself();
  return true;
end $$;

grant execute on function p8_core.act_as to p8_runner;
