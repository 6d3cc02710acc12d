-- Whoever hands out a role, or a key to a user who has it, could use it. So only an operator may go past their own permissions.
create or replace function p8_core.require_cover(_roles text[]) returns void
language plpgsql stable as $$
declare
  lacking text;
begin
  if p8.can('deployment.manage') then
    return;
  end if;
  select format('the role %s has the permission %s, which you lack; ask an operator', r.name, permission) into lacking
  from p8_core.roles r, unnest(r.permissions) as permission
  where r.name = any (_roles) and not p8.can(permission)
  limit 1;
  if found then
    perform p8_core.refuse(403, lacking);
  end if;
end $$;

-- The tenant that a new user joins. An operator's call makes it if it is new.
create or replace function p8_core.tenant_to_join(_name text) returns p8_core.tenants
language plpgsql as $$
declare
  tenant p8_core.tenants;
begin
  select * into tenant from p8_core.tenants where id = p8.tenant_id();
  if _name is null or _name = tenant.name then
    return tenant;
  elsif not p8.can('deployment.manage') then
    perform p8_core.refuse(403, format('you can add users only to your own tenant, "%s"', tenant.name));
  end if;
  insert into p8_core.tenants (name) values (_name) on conflict do nothing;
  select * into tenant from p8_core.tenants where name = _name;
  return tenant;
end $$;

create or replace function p8_core.create_user(_name text, _roles jsonb, _key_hash text, _tenant text default null) returns json
language plpgsql security definer as $$
declare
  wanted text[] := array(select distinct jsonb_array_elements_text(_roles) order by 1);
  known text[] := array(select name from p8_core.roles order by name);
  unknown text := (select min(role) from unnest(wanted) as role where role <> all (known));
  tenant p8_core.tenants;
  added p8_core.users;
begin
  if not p8.can('deployment.manage') then
    perform p8_core.require('tenant.manage');
  end if;
  if unknown is not null then
    perform p8_core.refuse(400, format('roles: there is no role "%s"; use %s', unknown, array_to_string(known, ', ')));
  end if;
  perform p8_core.require_cover(wanted);
  tenant := p8_core.tenant_to_join(_tenant);

  insert into p8_core.users (tenant_id, name, roles) values (tenant.id, _name, wanted)
  on conflict (tenant_id, name) do nothing
  returning * into added;
  if not found then
    perform p8_core.refuse(409, format('the tenant "%s" already has a user "%s"; POST /v1/keys gives them another key', tenant.name, _name));
  end if;
  insert into p8_core.api_keys (tenant_id, owner_id, key_hash) values (tenant.id, added.id, _key_hash);

  return json_build_object('id', added.id, 'tenant', tenant.name, 'name', added.name, 'roles', added.roles, 'created_at', added.created_at);
end $$;

create or replace function p8_core.put_role(_name text, _permissions jsonb) returns json
language plpgsql security definer as $$
declare
  saved p8_core.roles;
begin
  perform p8_core.require('deployment.manage');
  -- One at a time: renewing a user's identity locks that user's other roles too.
  lock table p8_core.roles in exclusive mode;
  insert into p8_core.roles as r (name, permissions)
  values (_name, array(select distinct jsonb_array_elements_text(_permissions) order by 1))
  on conflict (name) do update set permissions = excluded.permissions where not r.built_in
  returning * into saved;
  if not found then
    perform p8_core.refuse(409, format('the role %s is built in and cannot be changed; add one under another name', _name));
  end if;
  return to_json(saved);
exception when check_violation then
  -- Between them, the built-in roles hold every permission.
  perform p8_core.refuse(400, 'permissions: each must be one of ' || (
    select string_agg(distinct permission, ', ') from p8_core.roles r, unnest(r.permissions) as permission where r.built_in
  ));
end $$;

grant execute on function p8_core.create_user, p8_core.put_role to p8_api;
