create or replace function p8_core.store_login(_login regrole, _tenant text, _user_name text) returns void
language plpgsql security definer as $$
begin
  insert into p8_core.logins (login, user_id)
  select _login, u.id from p8_core.users u join p8_core.tenants t on t.id = u.tenant_id
  where t.name = _tenant and u.name = _user_name
  on conflict (login) do update set user_id = excluded.user_id;
  if not found then
    perform p8_core.refuse(404, format('there is no user %s in the tenant %s', _user_name, _tenant));
  end if;
end $$;

-- Ties a database login to a user. It runs with the administrator's own rights, since it grants a role.
create or replace function p8.link_login(login regrole, tenant text, user_name text) returns void
language plpgsql set search_path from current as $$
begin
  if exists (select from pg_roles where oid = login and (rolsuper or rolbypassrls))
    or pg_has_role(login, 'p8_owner', 'member') or pg_has_role(login, 'p8_relay', 'member')
  then
    perform p8_core.refuse(400, format('%s has rights that reach past row-level security; make a plain login for this', login));
  end if;

  perform p8_core.store_login(login, tenant, user_name);
  execute format('grant p8_client to %s', login);
  -- It is the time limit of the steps that this login runs.
  if not exists (select from pg_roles, unnest(rolconfig) as setting where oid = login and setting like 'statement\_timeout=%') then
    execute format('alter role %s set statement_timeout = ''30s''', login);
  end if;
end $$;

grant execute on function p8_core.store_login, p8.link_login to p8_admin;
