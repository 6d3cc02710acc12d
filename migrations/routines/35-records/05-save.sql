-- The first reason why these records do not fit the entity's columns, or null. The rest of JSON Schema is not checked here.
create or replace function p8.record_fault(entity p8.entities, records jsonb) returns text
language sql stable as $$
  with property as materialized (
    select * from jsonb_to_recordset(entity.columns) as (name text, type text, required boolean)
  ),
  given as (select * from jsonb_array_elements(records) with ordinality as given (record, n)),
  fault (n, message) as (
    select n, 'a record must be a JSON object' from given where jsonb_typeof(record) <> 'object'
    union all
    select n, name || ': is required'
    from given, property
    where required and jsonb_typeof(record) = 'object' and coalesce(record -> name, 'null') = 'null'
    union all
    select n, field.key || case
      when type is null then ': is not a property of ' || entity.name
      else format(': does not fit its column, of type %s', type)
    end
    from given
    cross join jsonb_each(case when jsonb_typeof(record) = 'object' then record end) field
    left join property on name = field.key
    where type is null or value <> 'null' and not case type
      when 'jsonb' then true
      when 'text' then jsonb_typeof(value) = 'string'
      when 'numeric' then jsonb_typeof(value) = 'number'
      when 'boolean' then jsonb_typeof(value) = 'boolean'
      when 'bigint' then pg_input_is_valid(value::text, 'bigint')
      when 'uuid' then pg_input_is_valid(value #>> '{}', 'uuid')
      -- Postgres would also read 01/02/2024, by a guess.
      else value #>> '{}' ~ '^\d{4}-' and pg_input_is_valid(value #>> '{}', 'timestamptz')
    end
  )
  select format('%s (record %s)', message, n) from fault order by n limit 1
$$;

-- Takes an array of records, or one. A record whose key is there already is replaced, and keeps its id and owner.
create or replace function p8.save_records(entity text, records jsonb) returns integer
language plpgsql as $$
declare
  target p8.entities := p8.entity(entity);
  batch jsonb := case jsonb_typeof(records) when 'array' then records else jsonb_build_array(records) end;
  fault text := p8.record_fault(target, batch);
  names text[] := array(select quote_ident(property ->> 'name') from jsonb_array_elements(target.columns) property);
  key text := (select string_agg(format('typed.%I', part), ', ') from unnest(target.key) part);
  saved integer;
begin
  if not p8.can('data.write') then
    raise sqlstate 'P8403' using message = 'this needs the permission data.write, which your roles do not give';
  elsif fault is not null then
    raise sqlstate 'P8400' using message = fault;
  end if;

  -- Ids follow the order given. Rows are written in the order of their keys, so that two batches cannot deadlock.
  execute format(
    'insert into entities.%1$I as stored (id, tenant_id, owner_id, %2$s)
     select distinct on (%4$s) given.id, $2, $3, typed.%3$s
     from (select uuidv7() as id, * from jsonb_array_elements($1) with ordinality as member (record, n)) given,
       jsonb_populate_record(null::entities.%1$I, given.record) typed
     order by %4$s, given.n desc %5$s',
    target.table_name, array_to_string(names, ', '), array_to_string(names, ', typed.'), coalesce(key, 'given.n'),
    case when key is not null then format(
      'on conflict (record_key) do update set (%s) = row(excluded.%s)',
      array_to_string(names, ', '), array_to_string(names, ', excluded.')
    ) end
  ) using batch, p8.tenant_id(), p8.user_id();
  get diagnostics saved = row_count;
  return saved;
exception when insufficient_privilege then
  raise sqlstate 'P8403' using message = format(
    'a colleague owns a %s record with the same %s; only its owner or an admin may change it',
    target.name, array_to_string(target.key, ' and ')
  );
end $$;

grant execute on function p8.record_fault, p8.save_records to p8_caller;
