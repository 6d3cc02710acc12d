-- The one rule for who reaches a row, for reading and for writing. Each argument is used once, so that the planner
-- inlines it even when the caller's side is a subquery, and indexes on tenant_id still serve.
create or replace function p8_core.reaches(
  _tenant_id uuid, _owner_id uuid, _shared boolean, _caller_tenant_id uuid, _caller_id uuid, _whole_tenant boolean
) returns boolean
language sql immutable parallel safe
return _tenant_id = _caller_tenant_id and (_shared or _owner_id = _caller_id or _whole_tenant);

-- That rule as a condition on a table's columns, for `read` or `write`. The subqueries check the seal once a query.
create or replace function p8_core.access_rule(_access text, _shared text, _entity text) returns text
language sql immutable
return format(
  'p8_core.reaches(tenant_id, owner_id, %s, (select p8_core.tenant_if(%L, %L)), (select p8.user_id()), (select p8.can(%L)))',
  _shared, 'data.' || _access, _entity, 'tenant.' || _access
);

-- The same for a new row, where no index is to be used, so that one check of the seal is enough.
create or replace function p8_core.may_insert(_writer text, _tenant_id uuid, _owner_id uuid) returns boolean
language plpgsql immutable security definer as $$
begin
  return p8_core.reaches(
    _tenant_id, _owner_id, false, p8_core.field(_writer, 2)::uuid, p8_core.field(_writer, 1)::uuid, p8_core.has_permission(_writer, 'tenant.write')
  );
end $$;

-- The same, for definer functions that hold one row.
create or replace function p8_core.may(_access text, _tenant_id uuid, _owner_id uuid) returns boolean
language plpgsql stable as $$
declare
  caller p8_core.identity := p8_core.caller();
begin
  return coalesce('data.' || _access = any (caller.permissions) and p8_core.within(caller, null) and p8_core.reaches(
    _tenant_id, _owner_id, false, caller.tenant_id, caller.user_id, 'tenant.' || _access = any (caller.permissions)
  ), false);
end $$;

-- Puts a table with tenant_id and owner_id under the rule. `_shared` is the SQL for "the whole tenant may read this row".
-- `_entity` names the entity whose records it holds, if any.
create or replace procedure p8_core.protect(
  _table regclass, _shared text default 'false', _writable boolean default false, _entity text default null
)
language plpgsql as $$
declare
  policy name;
begin
  execute format('alter table %s enable row level security', _table);
  for policy in select polname from pg_policy where polrelid = _table and polname like 'p8\_%' loop
    execute format('drop policy %I on %s', policy, _table);
  end loop;

  execute format('create policy p8_read on %s for select to p8_caller using (%s)', _table, p8_core.access_rule('read', _shared, _entity));
  execute format('grant select on %s to p8_caller', _table);
  if _writable then
    execute format(
      'create policy p8_insert on %1$s for insert to p8_caller
         with check (p8_core.may_insert((select p8_core.identity_if(''data.write'', %3$L)), tenant_id, owner_id));
       create policy p8_update on %1$s for update to p8_caller using (%2$s);
       create policy p8_delete on %1$s for delete to p8_caller using (%2$s);
       grant insert, update, delete on %1$s to p8_caller',
      _table, p8_core.access_rule('write', 'false', _entity), _entity
    );
  end if;
end $$;

grant execute on function p8_core.reaches, p8_core.may_insert to p8_caller;
grant execute on routine p8_core.access_rule, p8_core.protect to p8_admin;
