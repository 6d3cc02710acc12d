create or replace function p8_core.service_user_name() returns text
language sql immutable
return 'p8.service';

-- Whom a `tenants: all` schedule runs as in this tenant. Made on first use.
create or replace function p8_core.service_user(_tenant_id uuid) returns uuid
language plpgsql as $$
begin
  insert into p8_core.users (tenant_id, name, roles, is_service)
  values (_tenant_id, p8_core.service_user_name(), '{service}', true)
  on conflict do nothing;
  return (select id from p8_core.users where tenant_id = _tenant_id and name = p8_core.service_user_name() and is_service);
end $$;

create or replace function p8_core.keep_service_name() returns trigger
language plpgsql as $$
begin
  if lower(new.name) = p8_core.service_user_name() and not new.is_service then
    perform p8_core.refuse(400, format('name: %s is kept for the tenant''s service user', new.name));
  end if;
  return new;
end $$;

create or replace trigger keep_service_name before insert or update of name on p8_core.users
for each row execute function p8_core.keep_service_name();

create or replace function p8_core.refuse_service_key() returns trigger
language plpgsql as $$
begin
  if (select is_service from p8_core.users where id = new.owner_id) then
    perform p8_core.refuse(403, 'a service user has no keys: only schedules act as it');
  end if;
  return new;
end $$;

create or replace trigger refuse_service_key before insert on p8_core.api_keys
for each row execute function p8_core.refuse_service_key();
