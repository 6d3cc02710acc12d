create or replace function p8_core.authenticate(_key_hash text) returns json
language plpgsql security definer as $$
declare
  caller json;
begin
  select json_build_object(
    'id', u.id, 'name', u.name, 'tenant_id', t.id, 'tenant', t.name, 'roles', u.roles,
    'permissions', array(select distinct unnest((p8_core.identity_of(u.id)).permissions) order by 1)
  ) into caller
  from p8_core.api_keys k
  join p8_core.users u on u.id = k.owner_id
  join p8_core.tenants t on t.id = u.tenant_id
  where k.key_hash = _key_hash and k.revoked_at is null and coalesce(k.expires_at > p8_core.now(), true);

  if caller is null then
    perform p8_core.refuse(401, 'this key is unknown, expired or revoked');
  end if;
  return caller;
end $$;

grant execute on function p8_core.authenticate to p8_api;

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
