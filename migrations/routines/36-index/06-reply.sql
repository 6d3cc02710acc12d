create or replace function p8_core.checked_limit(_max_rows int) returns int
language plpgsql strict as $$
begin
  if _max_rows not between 1 and 1000 then
    perform p8_core.refuse(400, format('LIMIT %s is out of range; write a number from 1 to 1000', _max_rows));
  end if;
  return _max_rows;
end $$;

-- What LIMIT comes to.
create or replace function p8_core.row_limit(_max_rows int, _default int) returns int
language sql
return coalesce(p8_core.checked_limit(_max_rows), _default);

-- What every mode returns.
create or replace function p8_core.reply(
  _mode text, _rows json[], _unresolved text[] default '{}', _truncated boolean default false, _notes text[] default '{}'
) returns json
language sql stable
return json_object(
  'mode': _mode, 'rows': coalesce(_rows, '{}'), 'unresolved': coalesce(_unresolved, '{}'),
  'truncated': _truncated is true, 'notes': nullif(array_remove(_notes, null), '{}') absent on null
);

create or replace function p8_core.candidate(_entity_id int, _record_id uuid, _score float8 default null) returns p8_core.candidate
language sql immutable
return (_entity_id, _record_id, _score, null, null, null, null, null)::p8_core.candidate;

-- A larger record is shortened.
create or replace function p8_core.max_record_bytes() returns int
language sql immutable
return 400000;

create or replace function p8_core.shorten(_record json) returns json
language sql stable
return (
  select json_object_agg(key, case when length(value::text) > 4000 then to_json(left(value #>> '{}', 500) || '…') else value end)
  from json_each(_record)
);

-- p8_core.record_reply for any number and size of records. It leaves out the rows that would take it over 1 MB.
create or replace function p8_core.fitted_reply(
  _mode text, _candidates p8_core.candidate[], _unresolved text[], _truncated boolean, _notes text[]
) returns json
language plpgsql stable as $$
declare
  -- Records are read this many at a time, which bounds the memory that large ones take.
  batch constant int := 20;
  most_bytes constant int := p8_core.max_record_bytes();
  room int := 900000 - coalesce(octet_length(to_json(_unresolved || _notes)::text), 0);
  line json;
  rows json[];
  shortened boolean;
begin
  <<reading>>
  for place in 1 .. coalesce(cardinality(_candidates), 0) by batch loop
    foreach line in array p8_core.read_records(_candidates[place:place + batch - 1]) loop
      continue when line is null;
      if (case when pg_column_size(line) > most_bytes then octet_length(line ->> 'record') end) > most_bytes then
        shortened := true;
        line := json_object_agg(key, case key when 'record' then p8_core.shorten(value) else value end) from json_each(line);
      end if;
      room := room - pg_column_size(line);
      if room < 0 then
        _notes := _notes || 'Rows were left out to keep the reply under 1 MB; ask for fewer, or SELECT only the columns you need.'::text;
        exit reading;
      end if;
      rows := array_append(rows, line);
    end loop;
  end loop;

  if shortened then
    _notes := _notes || 'Values that end in … were cut, since their record is over 400 KB; read them in parts with SELECT and substr.'::text;
  end if;
  return p8_core.reply(_mode, rows, _unresolved, _truncated or shortened or room < 0, _notes);
end $$;

-- The reply of a mode that finds records: a row for each candidate, in the order given. Give it one candidate more than
-- `_max_rows` to have it say that there are more.
create or replace function p8_core.record_reply(
  _mode text, _candidates p8_core.candidate[], _max_rows int,
  _unresolved text[] default null, _truncated boolean default false, _notes text[] default null
) returns json
language plpgsql stable as $$
declare
  rows json[];
begin
  _truncated := _truncated or cardinality(_candidates) > _max_rows;
  -- Most replies are a few small records, which need no fitting.
  if cardinality(_candidates) < 25 and _unresolved is null then
    rows := p8_core.read_records(_candidates[:_max_rows]);
    if pg_column_size(rows) < p8_core.max_record_bytes() and num_nulls(variadic rows) = 0 then
      return p8_core.reply(_mode, rows, null, _truncated, _notes);
    end if;
  end if;
  return p8_core.fitted_reply(_mode, _candidates[:_max_rows], _unresolved, _truncated, _notes);
end $$;
