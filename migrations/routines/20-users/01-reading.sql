-- An operator looks after the users of every tenant, and an admin after those of their own.
create or replace function p8_core.looks_after(_tenant_id uuid) returns boolean
language sql stable parallel restricted
return p8.can('deployment.manage') or coalesce(_tenant_id = p8_core.tenant_if('tenant.manage'), false);

drop policy if exists p8_read on p8_core.tenants;
create policy p8_read on p8_core.tenants for select to p8_api
using (id = (select p8.tenant_id()) or (select p8.can('deployment.manage')));

drop policy if exists p8_read on p8_core.users;
create policy p8_read on p8_core.users for select to p8_api
using (id = (select p8.user_id()) or p8_core.looks_after(tenant_id));

drop policy if exists p8_read on p8_core.api_keys;
create policy p8_read on p8_core.api_keys for select to p8_api
using (owner_id = (select p8.user_id()) or p8_core.looks_after(tenant_id));

drop policy if exists p8_read on p8_core.roles;
create policy p8_read on p8_core.roles for select to p8_api
using ((select p8.user_id()) is not null);

grant select on p8_core.tenants, p8_core.users, p8_core.roles to p8_api;
grant select (id, tenant_id, owner_id, name, created_at, expires_at, revoked_at, kind) on p8_core.api_keys to p8_api;

create or replace function p8_core.list_users(_limit int, _tenant text default null, _after text default '') returns json
language plpgsql stable as $$
declare
  tenant p8_core.tenants;
begin
  if not p8.can('deployment.manage') then
    perform p8_core.require('tenant.manage');
  end if;
  select * into tenant from p8_core.tenants t where case when _tenant is null then t.id = p8.tenant_id() else t.name = _tenant end;
  if not found then
    perform p8_core.refuse(404, format('there is no tenant "%s"', _tenant));
  end if;

  return (
    select p8_core.page(array_agg(to_json(page)), array_agg(page.name), _limit)
    from (
      select u.id, tenant.name as tenant, u.name, u.roles, u.created_at
      from p8_core.users u
      where u.tenant_id = tenant.id and u.name > _after
      order by u.name
      limit _limit + 1
    ) page
  );
end $$;

create or replace function p8_core.list_keys(_user_id uuid, _limit int, _after uuid default null) returns json
language plpgsql stable as $$
declare
  holder_tenant_id uuid := (select tenant_id from p8_core.users where id = _user_id);
begin
  if holder_tenant_id is null then
    perform p8_core.refuse(404, format('there is no user %s', _user_id));
  end if;

  return (
    select p8_core.page(array_agg(to_json(page)), array_agg(page.id::text), _limit)
    from (
      select k.id, k.owner_id as user, k.name, k.created_at, k.expires_at
      from p8_core.api_keys k
      where k.tenant_id = holder_tenant_id and k.owner_id = _user_id and k.kind = 'key' and k.revoked_at is null
        and coalesce(k.id > _after, true)
      order by k.id
      limit _limit + 1
    ) page
  );
end $$;

create or replace function p8_core.list_roles() returns json
language sql stable
return (select json_build_object('items', coalesce(json_agg(r order by r.name), '[]'), 'next', null) from p8_core.roles r);

grant execute on function p8_core.looks_after, p8_core.list_users, p8_core.list_keys, p8_core.list_roles to p8_api;
