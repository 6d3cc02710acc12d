-- Steps and logins cannot name p8_core, hence definer. Unlike SQL bodies, these cost the planner nothing to inline, which
-- counts in a statement that is planned each time it runs.

create or replace function p8.user_id() returns uuid
language plpgsql stable security definer parallel restricted as $$
begin
  return p8_core.field(p8_core.checked_identity(), 1)::uuid;
end $$;

create or replace function p8.tenant_id() returns uuid
language plpgsql stable security definer parallel restricted as $$
begin
  return p8_core.field(p8_core.checked_identity(), 2)::uuid;
end $$;

create or replace function p8.can(permission text) returns boolean
language plpgsql stable security definer parallel restricted as $$
begin
  return p8_core.has_permission(p8_core.checked_identity(), permission) is true;
end $$;

-- Whether a caller who may have been narrowed reaches this entity. Null stands for data that is not an entity's.
create or replace function p8_core.within(_caller p8_core.identity, _entity text) returns boolean
language sql immutable parallel safe
return (_caller).entities is null or coalesce(_entity = any ((_caller).entities), false);

-- The caller's identity, or null without the permission.
create or replace function p8_core.identity_if(_permission text, _entity text) returns text
language plpgsql stable security definer parallel restricted as $$
declare
  identity text := p8_core.checked_identity();
begin
  if p8_core.field(identity, 6) <> '' then
    identity := case when p8_core.within(p8_core.caller(), _entity) then identity end;
  end if;
  return case when p8_core.has_permission(identity, _permission) then identity end;
end $$;

create or replace function p8_core.tenant_if(_permission text, _entity text default null) returns uuid
language sql stable parallel restricted
return p8_core.field(p8_core.identity_if(_permission, _entity), 2)::uuid;

-- Whether a definition with these `roles` is open to the caller.
create or replace function p8_core.may_use(_roles text[]) returns boolean
language plpgsql stable security definer parallel restricted as $$
declare
  caller p8_core.identity := p8_core.caller();
begin
  return caller.user_id is not null
    and (_roles is null or _roles && caller.roles or 'definitions.write' = any (caller.permissions));
end $$;

create or replace function p8_core.require(_permission text) returns p8_core.identity
language plpgsql stable security definer as $$
declare
  caller p8_core.identity := p8_core.caller();
begin
  if caller.user_id is null then
    perform p8_core.refuse(401, 'nobody is signed in; tie this database login to a user with p8.link_login');
  elsif _permission <> all (caller.permissions) then
    perform p8_core.refuse(403, format('this needs the permission %s, which your roles do not give', _permission));
  end if;
  return caller;
end $$;

grant execute on function p8.user_id, p8.tenant_id, p8.can, p8_core.within, p8_core.identity_if, p8_core.tenant_if,
  p8_core.may_use, p8_core.require to p8_caller;
