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

create or replace function p8_core.shorten(_record json) returns json
language sql stable
return (
  select json_object_agg(key, case when length(value::text) > 4000 then to_json(left(value #>> '{}', 500) || '…') else value end)
  from json_each(_record)
);

create or replace function p8_core.record_in(_named text) returns json
language sql immutable
return ('{' || _named || '}')::json -> 'record';

-- Amends what p8_core.read_records gave for a record whose name only its node has, or which is too large to show whole.
create or replace function p8_core.amended(_candidate p8_core.candidate, _record json, _shorten boolean) returns text
language plpgsql stable as $$
declare
  name text;
begin
  select node.name into name from p8_core.nodes node where (entity_id, record_id) = (_candidate.entity_id, _candidate.record_id);
  return concat('"name":', to_json(left(coalesce(name, ''), 10000)), ',"record":', case when _shorten then p8_core.shorten(_record) else _record end);
end $$;

-- The reply of a mode that finds records: {entity, name, record} and the details of each candidate, in the order given.
-- Each has some details. Give it one candidate more than `_max_rows` to have it say that there are more. It stays under 1 MB.
create or replace function p8_core.record_reply(
  _reader p8_core.reader, _mode text, _candidates p8_core.candidate[], _max_rows int,
  _unresolved text[] default null, _truncated boolean default false, _notes text[] default null
) returns json
language plpgsql stable as $$
declare
  -- Records are read this many at a time, which bounds the memory that large ones take.
  batch constant int := 20;
  most_bytes constant int := 400000;
  unread p8_core.candidate[] := _candidates[:_max_rows];
  place int := 0;
  room int := 900000;
  candidate p8_core.candidate;
  named text;
  line text;
  lines json[];
  shortened boolean;
begin
  if _unresolved is not null or _notes is not null then
    room := room - octet_length(to_json(_unresolved || _notes)::text);
  end if;
  <<reading>>
  while unread[1] is distinct from null loop
    foreach named in array p8_core.read_records(unread[:batch]) loop
      place := place + 1;
      continue when named is null;
      candidate := _candidates[place];
      if named ^@ '"name":"",' or octet_length(named) > most_bytes then
        shortened := shortened or octet_length(named) > most_bytes;
        named := p8_core.amended(candidate, p8_core.record_in(named), octet_length(named) > most_bytes);
      end if;
      line := concat(
        '{"entity":', to_json(_reader.entity_names[array_position(_reader.entity_ids, candidate.entity_id)]), ',',
        named, ',', substr(candidate.details::text, 2)
      );
      room := room - octet_length(line);
      if room < 0 then
        _notes := _notes || 'Rows were left out to keep the reply under 1 MB; ask for fewer, or SELECT only the columns you need.'::text;
        exit reading;
      end if;
      lines := array_append(lines, line::json);
    end loop;
    unread := unread[batch + 1:];
  end loop;

  if shortened then
    _notes := _notes || 'Values that end in … were cut, since their record is over 400 KB; read them in parts with SELECT and substr.'::text;
  end if;
  return p8_core.reply(_mode, lines, _unresolved, _truncated or shortened or room < 0 or cardinality(_candidates) > _max_rows, _notes);
end $$;
