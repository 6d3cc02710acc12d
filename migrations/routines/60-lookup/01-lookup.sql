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

create or replace function p8_core.entity_details(_entity_id int, _score numeric default null) returns setof json
language sql stable as $$
  select json_object(
    'description': description, 'functions': case when functions = '[]' then '{}' else p8_core.offered_functions(functions) end,
    'score': _score absent on null
  )
  from p8_core.entities where id = _entity_id
$$;

-- Each record once, with its best score, best first.
create or replace function p8_core.best_first(_candidates p8_core.candidate[]) returns p8_core.candidate[]
language sql immutable
return array(
  select best from (
    select distinct on (entity_id, record_id) (entity_id, record_id, details)::p8_core.candidate as best, n
    from unnest(_candidates) with ordinality as candidate (entity_id, record_id, details, n)
    order by entity_id, record_id, (details ->> 'score')::numeric desc
  ) once
  order by ((best).details ->> 'score')::numeric desc, n
);

-- LOOKUP: the records with these names, in any case and of any entity, in the order of the names. Each row has its
-- entity's `description` and `functions`. FUZZY LOOKUP finds names that are spelt alike, best first, with a `score`.
create or replace function p8.lookup(names text[], max_rows int default null, fuzzy boolean default false) returns json
language plpgsql stable security definer set enable_bitmapscan = off as $$
declare
  reader p8_core.reader := p8_core.reader();
  most_names int := case when fuzzy then 20 else 1000 end;
  wanted int := p8_core.row_limit(max_rows, case when fuzzy then 10 else 100 end);
  given text;
  key bigint;
  matches p8_core.candidate[];
  candidates p8_core.candidate[] := '{}';
  seen bigint[];
  unresolved text[];
  notes text[];
begin
  if (cardinality(names) between 1 and most_names and num_nulls(variadic names) = 0) is not true then
    perform p8_core.refuse(400, format(
      '%1$s takes 1 to %2$s names, none of them null; write %1$s "name", "other"',
      case when fuzzy then 'FUZZY LOOKUP' else 'LOOKUP' end, most_names
    ));
  end if;

  foreach given in array names loop
    key := p8_core.name_key(reader.tenant_id, given);
    continue when key = any (seen);
    seen := array_append(seen, key);
    if fuzzy then
      matches := array(
        select (entity_id, record_id, (select * from p8_core.entity_details(entity_id, round(score::numeric, 3))))::p8_core.candidate
        from p8_core.similar_nodes(reader, given, wanted + 1)
      );
    else
      -- The index gives them in a fixed order.
      matches := array(
        select (entity_id, record_id, (select * from p8_core.entity_details(entity_id)))::p8_core.candidate
        from p8_core.nodes_at(reader, key)
        limit greatest(wanted + 1 - cardinality(candidates), 1)
      );
    end if;
    candidates := candidates || matches;
    if cardinality(matches) = 0 then
      unresolved := array_append(unresolved, given);
    end if;
  end loop;

  if fuzzy then
    candidates := p8_core.best_first(candidates);
  elsif unresolved is not null then
    notes := p8_core.suggestions(reader, unresolved);
  end if;
  if cardinality(candidates) > wanted then
    notes := notes || format('More than %s records match; raise LIMIT, up to 1000.', wanted);
  end if;
  return p8_core.record_reply(reader, 'LOOKUP', candidates, wanted, unresolved, false, notes);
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
    p8_core.record_in((p8_core.read_records(array[(node.entity_id, node.record_id, null)::p8_core.candidate]))[1]),
    e.description, p8_core.offered_functions(e.functions)
  from (select min(given) as given, min(n) as n from unnest(names) with ordinality as asked (given, n) group by p8_core.fold(given)) asked
  cross join p8_core.nodes_at(reader, p8_core.name_key(reader.tenant_id, asked.given)) node
  join p8_core.entities e on e.id = node.entity_id
  order by asked.n, node.entity_id, node.record_id;
end $$;

grant execute on function p8.lookup, p8.get_entities to p8_caller;
