-- A btree entry holds 2.7 KB at most, so uniqueness rests on a hash of the key and its scope: the column record_key.
-- Stored values depend on this function, so its result must never change.
create or replace function p8_core.record_key(variadic _parts text[]) returns uuid
language sql immutable parallel safe
return encode(substr(sha256(convert_to(_parts::text, 'utf8')), 1, 16), 'hex')::uuid;

grant execute on function p8_core.record_key to p8_caller;

create or replace function p8_core.key_columns(_entity p8_core.entities) returns table (name text, type text)
language sql immutable as $$
  select c.name, c.type from jsonb_to_recordset(_entity.columns) as c (name text, type text)
  where c.name = any (_entity.key)
  order by c.name collate "C"
$$;

-- Null without a key. Equal values give equal text, whatever the session's time zone and date style.
create or replace function p8_core.key_expression(_entity p8_core.entities) returns text
language sql stable as $$
  select 'p8_core.record_key(tenant_id::text, ' || case when _entity.shared then '' else 'owner_id::text, ' end
    || string_agg(format(case type
      when 'numeric' then 'trim_scale(%I)::text'
      when 'date' then 'extract(epoch from %I)::text'
      when 'timestamptz' then $sql$extract(epoch from %I at time zone 'UTC')::text$sql$
      else '%I::text'
    end, name), ', ') || ')'
  from p8_core.key_columns(_entity)
$$;

-- Entities' names start with a letter, so no table can want the name of one of these indexes.
create or replace function p8_core.index_name(_entity p8_core.entities, _purpose text) returns text
language sql stable
return format('_%s_%s', left(_entity.table_name, 40), left(p8_core.record_key(_entity.table_name, _purpose)::text, 13));

create or replace function p8_core.add_key(_entity p8_core.entities) returns void
language plpgsql as $$
declare
  part record;
begin
  for part in select * from p8_core.key_columns(_entity) loop
    execute format('alter table entities.%I alter %I set not null', _entity.table_name, part.name);
    -- For `where name = …`. Both hash and SP-GiST take text of any length; a hash index slows down on repeated
    -- values, as one part of a key has, and SP-GiST on values of megabytes.
    execute format(
      'create index %I on entities.%I using %s (%I)', p8_core.index_name(_entity, 'key ' || part.name),
      _entity.table_name,
      case when part.type <> 'text' then 'btree' when cardinality(_entity.key) = 1 then 'hash' else 'spgist' end,
      part.name
    );
  end loop;
  if found then
    execute format(
      'alter table entities.%I add record_key uuid generated always as (%s) stored constraint %I unique',
      _entity.table_name, p8_core.key_expression(_entity), p8_core.index_name(_entity, 'record_key')
    );
  end if;
exception
  when not_null_violation then
    perform p8_core.refuse(409, format('some records have no "%s", so it cannot be part of the key', part.name));
  when unique_violation then
    perform p8_core.refuse(409, 'under this key and visibility some records would be duplicates; delete those first');
end $$;

create or replace function p8_core.drop_key(_entity p8_core.entities) returns void
language plpgsql as $$
declare
  part text;
begin
  foreach part in array _entity.key loop
    execute format('alter table entities.%I alter %I drop not null', _entity.table_name, part);
    execute format('drop index entities.%I', p8_core.index_name(_entity, 'key ' || part));
  end loop;
  if _entity.key <> '{}' then
    execute format('alter table entities.%I drop record_key', _entity.table_name);
  end if;
end $$;
