-- SQL from authors, users and models runs only in these functions. They belong to p8_step, which has a caller's
-- rights and no others, and Postgres refuses to change role or session_authorization inside a definer function.
grant usage, create on schema p8_core to p8_step;
set local role p8_step;

-- Gives each row as JSON text. It stops one row past either limit, so that the caller can tell.
create or replace function p8_core.run_sandboxed(_sql text, _values jsonb, _max_rows int, _max_bytes int) returns text[]
language plpgsql security definer
set search_path from current
set enable_seqscan = on set enable_bitmapscan = on set plan_cache_mode = auto
as $$
declare
  result refcursor;
  fetched record;
  json_row text;
  json_rows text[] := '{}';
  bytes bigint := 0;
  repeated text;
begin
  -- A cursor takes one statement. Plain EXECUTE takes several, and the second could alter this function.
  open result no scroll for execute _sql using _values;
  loop
    fetch result into fetched;
    exit when not found;
    json_row := to_json(fetched);
    if bytes = 0 and json_row is not json with unique keys then
      select key into repeated from json_object_keys(json_row::json) as key group by key having count(*) > 1;
      if found then
        raise duplicate_column using message = format('two columns are named "%s"; name them apart with AS', repeated);
      end if;
    end if;
    json_rows := array_append(json_rows, json_row);
    bytes := bytes + octet_length(json_row) + 1;
    exit when bytes > _max_bytes or cardinality(json_rows) > _max_rows;
  end loop;
  close result;
  return json_rows;
end $$;

-- Planning a small write under its policies costs more than running it, so a session keeps the plans of writes that give
-- no rows (one that gives rows would fail once its table gained a column). The setting p8.prepared lists them, but is
-- only a hint: a rollback loses an entry and keeps its statement.
create or replace function p8_core.write_sandboxed(_sql text, _values jsonb) returns text[]
language plpgsql security definer
set search_path from current
set enable_seqscan = on set enable_bitmapscan = on set plan_cache_mode = auto
as $$
declare
  max_statements constant int := 100;
  statement_name text := 'p8_write_' || encode(substr(sha256(convert_to(_sql, 'utf8')), 1, 16), 'hex');
  prepared text := coalesce(current_setting('p8.prepared', true), '');
  written refcursor;
  outdated text;
begin
  if strpos(prepared collate "C", statement_name) > 0 then
    -- EXECUTE takes no parameters of its own, so the values come by way of a setting.
    prepared := set_config('p8.values', _values::text, true);
    execute 'execute ' || statement_name || $sql$(current_setting('p8.values')::jsonb)$sql$;
    return '{}';
  end if;

  -- The cursor shows that it is one statement, which PREPARE would not. Its first move carries out the whole write.
  open written no scroll for execute _sql using _values;
  move written;
  close written;

  if length(prepared) >= max_statements * length(statement_name) then
    prepared := '';
  end if;
  for outdated in select name from pg_prepared_statements where name ^@ 'p8_write_' and strpos(prepared, name) = 0 loop
    execute format('deallocate %I', outdated);
  end loop;
  execute format('prepare %I (jsonb) as %s', statement_name, _sql);
  prepared := set_config('p8.prepared', prepared || statement_name, false);
  return '{}';
end $$;

create or replace function p8_core.parameter_types(_sql text, _declared text[]) returns text[]
language plpgsql security definer
set search_path from current
as $$
declare
  types text[];
begin
  execute format('prepare p8_inference %s as %s', '(' || nullif(array_to_string(_declared, ', '), '') || ')', _sql);
  select array(select format_type(type, -1) from unnest(parameter_types) as type) into types
  from pg_prepared_statements
  where name = 'p8_inference';
  deallocate p8_inference;
  return types;
end $$;

revoke execute on function p8_core.run_sandboxed, p8_core.write_sandboxed, p8_core.parameter_types from public;
grant execute on function p8_core.run_sandboxed, p8_core.write_sandboxed, p8_core.parameter_types to p8_owner;

set local role p8_owner;
revoke usage, create on schema p8_core from p8_step;
