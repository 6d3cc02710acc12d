-- The caller's identity as text. Null is nobody.
create or replace function p8_core.checked_identity() returns text
language plpgsql stable parallel restricted as $$
declare
  sealed text collate "C" := current_setting('p8.caller', true);
  identity text := split_part(sealed, E'\n', 1);
  key bytea;
  call_stack text;
begin
  if sealed <> '' then
    select seal_key into key from p8_core.deployment;
    return case when sealed = p8_core.signed(identity, key) then identity end;
  end if;

  -- A step that empties the setting must not become the login that happens to run it, and it cannot hide its own frame.
  get diagnostics call_stack = pg_context;
  if strpos(call_stack, '_sandboxed(') > 0 then
    return null;
  end if;
  return p8_core.identity_of((select user_id from p8_core.logins where login = to_regrole(quote_ident(session_user))));
end $$;

create or replace function p8_core.caller() returns p8_core.identity
language plpgsql stable security definer parallel restricted as $$
declare
  fields text[] := string_to_array(p8_core.checked_identity(), E'\t');
begin
  if fields is null then
    return null;
  end if;
  return (
    fields[1]::uuid, fields[2]::uuid, fields[4]::text[], string_to_array(fields[3], ','), fields[5]::int, nullif(fields[6], '')::text[]
  );
end $$;

grant execute on function p8_core.caller to p8_caller;

-- The default of owner_id (1) and tenant_id (2). It does not check the seal, since the table's policy checks the row.
create or replace function p8_core.claimed_id(_place int) returns uuid
language plpgsql stable parallel restricted as $$
begin
  return coalesce(
    nullif(split_part(current_setting('p8.caller', true) collate "C", E'\t', _place), '')::uuid,
    case _place when 1 then p8.user_id() else p8.tenant_id() end
  );
end $$;

grant execute on function p8_core.claimed_id to p8_caller;
