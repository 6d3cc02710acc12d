-- An identity is text, since policies want one field of it and parsing a record would be most of their cost. Tabs part
-- the fields: user, tenant, permissions, roles, depth and entities. p8_core.caller gives them as a record.
create or replace function p8_core.field(_identity text, _place int) returns text
language sql immutable parallel safe
return split_part(_identity collate "C", E'\t', _place);

create or replace function p8_core.with_field(_identity text, _place int, _value text) returns text
language plpgsql immutable as $$
declare
  fields text[] := string_to_array(_identity, E'\t');
begin
  fields[_place] := _value;
  return case when _identity is not null then array_to_string(fields, E'\t') end;
end $$;

-- Null for nobody.
create or replace function p8_core.has_permission(_identity text, _permission text) returns boolean
language sql immutable parallel safe
return _permission = any (string_to_array(p8_core.field(_identity, 3), ','));

grant execute on function p8_core.field to p8_caller;

-- Every call needs its user's identity, so the row holds it ready. The lock makes a change to a role either wait for
-- this row or be seen by it.
create or replace function p8_core.write_identity() returns trigger
language plpgsql as $$
begin
  perform from p8_core.roles where name = any (new.roles) and not built_in order by name for share;
  new.identity := concat_ws(E'\t', new.id, new.tenant_id, array_to_string(array(
    select distinct unnest(permissions) from p8_core.roles where name = any (new.roles) order by 1
  ), ','), new.roles, 0, '');
  return new;
end $$;

create or replace trigger write_identity before insert or update on p8_core.users
for each row execute function p8_core.write_identity();

create or replace function p8_core.renew_identities() returns trigger
language plpgsql as $$
begin
  update p8_core.users set roles = roles where roles && array[old.name, new.name];
  return null;
end $$;

create or replace trigger renew_identities after insert or update or delete on p8_core.roles
for each row execute function p8_core.renew_identities();
