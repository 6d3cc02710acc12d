-- {tool: description}, without the tools of servers that are closed to the caller.
create or replace function p8_core.offered_functions(_functions jsonb) returns jsonb
language plpgsql stable as $$
begin
  return (
    select coalesce(jsonb_object_agg(offered.name, offered.description), '{}')
    from jsonb_to_recordset(_functions) as offered (name text, server text, description text)
    join p8_core.definitions d on (d.kind, d.name) = ('toolserver', offered.server)
    where d.roles is null or p8_core.may_use(d.roles)
  );
end $$;

-- A candidate with what its entity says of itself.
create or replace function p8_core.described(_entity_id int, _record_id uuid, _score real default null)
returns setof p8_core.candidate
language sql stable as $$
  select _entity_id, _record_id, _score, description,
    case when functions = '[]' then '{}' else p8_core.offered_functions(functions) end, null::int, null::jsonb, null::jsonb
  from p8_core.entities where id = _entity_id
$$;

-- Each name once, in the order given.
create or replace function p8_core.distinct_names(_names text[]) returns text[]
language plpgsql immutable as $$
begin
  return array(
    select name from (
      select distinct on (p8_core.fold(name)) name, n from unnest(_names) with ordinality as given (name, n) order by p8_core.fold(name), n
    ) once
    order by n
  );
end $$;

create or replace function p8_core.checked_names(_names text[], _mode text, _most int) returns text[]
language plpgsql stable as $$
begin
  if (cardinality(_names) between 1 and _most and num_nulls(variadic _names) = 0) is not true then
    perform p8_core.refuse(400, format('%1$s takes 1 to %2$s names, none of them null; write %1$s "name", "other"', _mode, _most));
  end if;
  return p8_core.distinct_names(_names);
end $$;

create or replace function p8_core.more_matches(_wanted int) returns text
language sql stable
return format('More than %s records match; raise LIMIT, up to 1000.', _wanted);

-- LOOKUP: the records with these names, in any case and of any entity, in the order of the names. Each row has its
-- entity's `description` and `functions`. FUZZY LOOKUP finds names that are spelt alike, best first, with a `score`.
create or replace function p8.lookup(names text[], max_rows int default null, fuzzy boolean default false) returns json
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
  wanted int := p8_core.row_limit(max_rows, 100);
  given text;
  key bigint;
  matches p8_core.candidate[];
  candidates p8_core.candidate[];
  overflows boolean;
  unresolved text[];
  notes text[];
begin
  if fuzzy then
    return p8_core.fuzzy_lookup(reader, names, p8_core.row_limit(max_rows, 10));
  elsif names[1] is null or cardinality(names) > 1 then
    names := p8_core.checked_names(names, 'LOOKUP', 1000);
  end if;

  foreach given in array names loop
    key := p8_core.name_key(reader.tenant_id, given);
    matches := array(
      select (select match from p8_core.described(node.entity_id, node.record_id) match)
      from p8_core.nodes_at(reader, key) node
      order by node.entity_id, node.record_id
      limit case when overflows then 1 else wanted + 1::bigint end
    );
    if matches = '{}' then
      unresolved := array_append(unresolved, given);
    end if;
    candidates := candidates || matches;
    overflows := cardinality(candidates) > wanted;
  end loop;

  if unresolved is not null then
    notes := p8_core.suggestions(reader, unresolved);
  end if;
  if overflows then
    notes := notes || p8_core.more_matches(wanted);
  end if;
  return p8_core.record_reply('LOOKUP', candidates, wanted, unresolved, false, notes);
end $$;

-- LOOKUP as a table, with no limit on rows or size.
create or replace function p8.get_entities(names text[])
returns table (entity text, name text, record json, description text, functions jsonb)
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
begin
  return query
  select e.name, node.name,
    (p8_core.read_records(array[p8_core.candidate(node.entity_id, node.record_id)]))[1] -> 'record',
    e.description, p8_core.offered_functions(e.functions)
  from unnest(p8_core.distinct_names(names)) with ordinality as asked (given, n)
  cross join p8_core.nodes_at(reader, p8_core.name_key(reader.tenant_id, asked.given)) node
  join p8_core.entities e on e.id = node.entity_id
  order by asked.n, node.entity_id, node.record_id;
end $$;

grant execute on function p8.lookup, p8.get_entities to p8_caller;
