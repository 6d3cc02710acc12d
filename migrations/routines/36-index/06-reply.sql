-- What LIMIT comes to.
create or replace function p8_core.row_limit(_max_rows int, _default int) returns int
language plpgsql as $$
begin
  if _max_rows not between 1 and 1000 then
    perform p8_core.refuse(400, format('LIMIT %s is out of range; write a number from 1 to 1000', _max_rows));
  end if;
  return coalesce(_max_rows, _default);
end $$;

-- What every mode returns.
create or replace function p8_core.reply(
  _mode text, _rows json[], _unresolved text[] default '{}', _truncated boolean default false, _notes text[] default '{}'
) returns json
language plpgsql stable as $$
declare
  notes text[] := nullif(array_remove(_notes, null), '{}');
begin
  return json_object(
    'mode': _mode, 'rows': coalesce(_rows, '{}'), 'unresolved': coalesce(_unresolved, '{}'),
    'truncated': coalesce(_truncated, false), 'notes': notes absent on null
  );
end $$;

create or replace function p8_core.shorten(_record json) returns json
language sql stable
return (
  select json_object_agg(key, case when length(value::text) > 4000 then to_json(left(value #>> '{}', 500) || '…') else value end)
  from json_each(_record)
);

-- The reply of a mode that finds records: {entity, name, record} and the details of each candidate, in the order given.
-- Give it one candidate more than `_max_rows` to have it say that there are more. It stays under 1 MB.
create or replace function p8_core.record_reply(
  _mode text, _candidates p8_core.candidate[], _max_rows int,
  _unresolved text[] default '{}', _truncated boolean default false, _notes text[] default '{}'
) returns json
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
declare
  page p8_core.candidate[] := _candidates[:_max_rows];
  room int := 900000 - coalesce(octet_length(to_json(_unresolved || _notes)::text), 0);
  found_rows json[];
  shortened boolean;
begin
  select array_agg(line::json order by n), bool_or(too_long) into found_rows, shortened
  from (
    select n, too_long, line, sum(octet_length(line)) over (order by n) as bytes
    from (
      select entity_id, (select name from p8_core.entities where id = entity_id) as entity,
        array_agg(record_id) as ids, array_agg(n) as places
      from unnest(page) with ordinality as candidate (entity_id, record_id, details, n)
      group by entity_id
    ) wanted
    cross join p8_core.read_records(wanted.entity_id, wanted.ids) with ordinality stored
    cross join lateral (select places[ordinality], octet_length(record::text) > 400000) as placed (n, too_long)
    cross join lateral (
      select left(json_build_object(
        'entity', entity,
        'name', (select left(name, 10000) from p8_core.nodes where (entity_id, record_id) = (wanted.entity_id, stored.record_id)),
        'record', case when too_long then p8_core.shorten(record) else record end
      )::text, -1) || coalesce(', ' || substr(nullif((page[n]).details, '{}')::text, 2), '}')
      offset 0
    ) as written (line)
    where record is not null
  ) sized
  where bytes <= room;

  if shortened then
    _notes := _notes || 'Values that end in … were cut, since their record is over 400 KB; read them in parts with SELECT and substr.'::text;
  end if;
  if coalesce(cardinality(found_rows), 0) < cardinality(page) then
    _notes := _notes || 'Rows were left out to keep the reply under 1 MB; ask for fewer, or SELECT only the columns you need.'::text;
  end if;
  return p8_core.reply(
    _mode, found_rows, _unresolved,
    _truncated or shortened or coalesce(cardinality(found_rows), 0) < cardinality(_candidates), _notes
  );
end $$;
