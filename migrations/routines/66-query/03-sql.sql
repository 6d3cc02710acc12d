-- The same figure as LIMITS.queryRows.
create or replace function p8_core.max_sql_rows() returns int
language sql immutable
return 1000;

-- Leaves room for the rest of the reply.
create or replace function p8_core.max_sql_bytes() returns int
language sql immutable
return p8_core.max_result_bytes() - 1024;

-- The reply for rows from the sandbox, which stops one row past a limit.
create or replace function p8_core.sql_reply(_json_rows text[]) returns json
language plpgsql stable as $$
declare
  kept int := cardinality(_json_rows);
  note text;
begin
  if kept > p8_core.max_sql_rows() then
    note := 'Only the first 1,000 rows are here. Aggregate, or page with ORDER BY and OFFSET.';
  elsif octet_length(array_to_string(_json_rows, ',')) >= p8_core.max_sql_bytes() then
    note := 'The rows that would pass 1 MB are left out. Select fewer columns, or shorten long ones with left().';
  end if;
  return json_object(
    'mode': 'SQL', 'rows': ('[' || array_to_string(_json_rows[:kept - (note is not null)::int], ',') || ']')::json,
    'unresolved': '[]'::json, 'truncated': note is not null, 'notes': case when note is not null then array[note] end
    absent on null
  );
end $$;

-- The tables that the caller's SQL may name.
create or replace function p8_core.readable_tables() returns table (name text, relation regclass)
language sql stable as $$
  select n.nspname || '.' || c.relname, c.oid
  from (
    select to_regclass(format('entities.%I', table_name)) from p8_core.entities
    where id = any (array(select unnest((p8_core.reader()).entity_ids)))
    union all
    select relation from p8_core.user_tables where p8_core.within(p8_core.caller(), null)
    union all
    select objid from pg_depend join pg_class on pg_class.oid = objid
    where (classid, refclassid, refobjid) = ('pg_class'::regclass, 'pg_namespace'::regclass, 'p8'::regnamespace) and relkind = 'v'
      and p8_core.within(p8_core.caller(), null)
  ) readable (relation)
  join pg_class c on c.oid = readable.relation
  join pg_namespace n on n.oid = c.relnamespace
$$;

create or replace function p8_core.describe_columns(_tables jsonb) returns text
language sql stable as $$
  select string_agg(format('%s has %s', name, (
    select string_agg(quote_ident(attname), ', ' order by attnum) from pg_attribute
    where attrelid = relation and attnum > 0 and not attisdropped and attname not like '\_%'
  )), '; ' order by name)
  from p8_core.readable_tables()
  where _tables ? name
$$;

-- A table that is hidden from the caller is refused as one that does not exist, since an empty result would mislead
-- and an error could show its columns.
create or replace function p8_core.require_readable(_tables jsonb) returns void
language plpgsql as $$
declare
  unknown text;
begin
  if _tables <> '[]' then
    unknown := (select jsonb_array_elements_text(_tables) except select name from p8_core.readable_tables() order by 1 limit 1);
  end if;
  if unknown is not null then
    perform p8_core.refuse(400, format(
      'there is no table %s that you can read; run SCHEMA%s',
      unknown, (select ', or use one of: ' || left(string_agg(name, ', ' order by name), 2000) from p8_core.readable_tables())
    ));
  end if;
end $$;

-- Runs a read that has passed checkRead, which found that it names `_tables`.
create or replace function p8_core.query_sql(_sql text, _tables jsonb, _entities jsonb default null) returns json
language plpgsql security definer as $$
declare
  hint text;
begin
  perform p8_core.require('data.read'), p8_core.narrow(_entities);
  perform p8_core.require_readable(_tables);

  begin
    return p8_core.sql_reply(p8_core.read_sandboxed(_sql, '[]', p8_core.max_sql_rows(), p8_core.max_sql_bytes()));
  exception
    when transaction_rollback or lock_not_available then
      raise;
    when others then
      -- Never the error's detail, which can quote a row that the caller may not see.
      get stacked diagnostics hint = pg_exception_hint;
      perform p8_core.refuse(400, concat_ws(
        '. ', left(sqlerrm, 4000), nullif(rtrim(hint, '.'), ''),
        case when sqlstate = '42703' then concat_ws('. ', left(p8_core.describe_columns(_tables), 4000), 'Text goes in single quotes') end
      ));
  end;
end $$;

grant execute on function p8_core.query_sql to p8_runner;
