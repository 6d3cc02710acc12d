-- The key, token or JWT with this hash, if it is still good.
create or replace function p8_core.live_keys(_key_hash text) returns setof p8_core.api_keys
language sql stable as $$
  select * from p8_core.api_keys k
  where k.key_hash = _key_hash and k.revoked_at is null and coalesce(k.expires_at > p8_core.now(), true)
    and (k.maker_id is null or (select maker.revoked_at is null from p8_core.api_keys maker where maker.id = k.maker_id))
$$;

create or replace function p8_core.refuse_key() returns void
language sql
return p8_core.refuse(401, 'this key is unknown, expired or revoked');

create or replace function p8_core.live_key(_key_hash text) returns p8_core.api_keys
language plpgsql set enable_seqscan = off as $$
declare
  key p8_core.api_keys;
begin
  select * into key from p8_core.live_keys(_key_hash);
  if not found then
    perform p8_core.refuse_key();
  end if;
  return key;
end $$;

create or replace function p8_core.authenticate(_key_hash text) returns json
language plpgsql security definer as $$
declare
  key p8_core.api_keys := p8_core.live_key(_key_hash);
begin
  return (
    select json_strip_nulls(json_build_object(
      'id', u.id, 'name', u.name, 'tenant_id', t.id, 'tenant', t.name, 'roles', u.roles, 'agents', key.agents,
      'permissions', string_to_array(p8_core.field(u.identity, 3), ',')
    ))
    from p8_core.users u
    join p8_core.tenants t on t.id = u.tenant_id
    where u.id = key.owner_id
  );
end $$;

-- p8_core.act_as for the routes, which checks the key in the same statement. Even an admin's token reaches no one else's rows.
create or replace function p8_core.act_as_key(_key_hash text) returns boolean
language plpgsql security definer set enable_seqscan = off as $$
declare
  key_kind text;
  identity text;
  secret bytea;
begin
  select k.kind, (select u.identity from p8_core.users u where u.id = k.owner_id), (select seal_key from p8_core.deployment)
  into key_kind, identity, secret
  from p8_core.live_keys(_key_hash) k;
  if not found then
    perform p8_core.refuse_key();
  elsif key_kind = 'token' then
    identity := p8_core.with_field(identity, 3, array_to_string(array(
      select permission from unnest('{data.read, data.write}'::text[]) as permission where p8_core.has_permission(identity, permission)
    ), ','));
  end if;
  return set_config('p8.caller', coalesce(p8_core.signed(identity, secret), 'nobody'), true) is not null and p8_core.relay_myself();
end $$;

grant execute on function p8_core.authenticate, p8_core.act_as_key to p8_api;

-- For the migrator alone. A key that was revoked stays revoked.
create or replace function p8_core.ensure_operator(_key_hash text) returns void
language sql as $$
  insert into p8_core.tenants (name) values ('default') on conflict do nothing;

  insert into p8_core.users (tenant_id, name, roles)
  select id, 'operator', '{operator, admin}' from p8_core.tenants where name = 'default'
  on conflict do nothing;

  insert into p8_core.api_keys (tenant_id, owner_id, key_hash, name)
  select u.tenant_id, u.id, _key_hash, 'first operator key'
  from p8_core.users u
  join p8_core.tenants t on t.id = u.tenant_id
  where t.name = 'default' and u.name = 'operator'
  on conflict do nothing;
$$;
