-- Runs a read in a read-only subtransaction that always rolls back, which also undoes any setting that it changed.
create or replace function p8_core.read_sandboxed(_sql text, _values jsonb, _max_rows int, _max_bytes int) returns text[]
language plpgsql as $$
declare
  json_rows text[];
begin
  set local transaction_read_only = on;
  json_rows := p8_core.run_sandboxed(_sql, _values, _max_rows, _max_bytes);
  raise sqlstate 'P8200';
exception when sqlstate 'P8200' then
  if json_rows is null then
    raise;
  end if;
  return json_rows;
end $$;

-- The expression that reads one value from the bound array. A string or a null takes the type that its place asks for.
-- A number keeps its own, as a literal does, unless the place cannot take one.
create or replace function p8_core.bound_value(_index int, _value jsonb, _type text) returns text
language sql stable
return format(
  case
    when _value = 'null' then case when _type is null then '(null)' when _type = 'any' then '(null::text)' else '(null::%2$s)' end
    when _type in ('json', 'jsonb') then '(($1->%1$s)::%2$s)'
    when _type in ('text', 'numeric', 'interval') then '(($1->>%1$s)::%2$s)'
    when jsonb_typeof(_value) = 'boolean' then '(($1->%1$s)::boolean)'
    when jsonb_typeof(_value) = 'number' then case
      when _value::text ~ '^-?\d{1,9}$' then '(($1->%1$s)::integer)'
      when _value::text ~ '^-?\d{1,18}$' then '(($1->%1$s)::bigint)'
      else '(($1->%1$s)::numeric)'
    end
    when jsonb_typeof(_value) = 'array' and _type like '%[]' then '(array(select jsonb_array_elements_text($1->%1$s))::%2$s)'
    when _type <> 'any' then '(($1->>%1$s)::%2$s)'
    when jsonb_typeof(_value) = 'string' then '($1->>%1$s)'
    else '($1->%1$s)'
  end,
  _index, _type
);

-- Runs a compiled statement as the sealed caller. Only our own expressions enter its text, never a value.
create or replace function p8_core.run_statement(_statement jsonb, _values jsonb, _max_rows int, _max_bytes int)
returns text[]
language plpgsql as $$
declare
  places text[] := '{}';
  sql text;
begin
  for place in 0 .. jsonb_array_length(_values) - 1 loop
    places := array_append(places, p8_core.bound_value(place, _values -> place, _statement -> 'types' ->> place));
  end loop;
  sql := format(_statement ->> 'text', variadic places);

  if not (_statement -> 'write')::boolean then
    return p8_core.read_sandboxed(sql, _values, _max_rows, _max_bytes);
  elsif (_statement -> 'has_rows')::boolean then
    return p8_core.run_sandboxed(sql, _values, _max_rows, _max_bytes);
  end if;
  return p8_core.write_sandboxed(sql, _values);
end $$;
