-- {tool: description}, without the tools of servers that are closed to the caller.
create or replace function p8_core.offered_functions(_functions jsonb) returns jsonb
language plpgsql stable as $$
begin
  if _functions = '[]' then
    return '{}';
  end if;
  return (
    select coalesce(jsonb_object_agg(offered.name, offered.description), '{}')
    from jsonb_to_recordset(_functions) as offered (name text, server text, description text)
    join p8_core.definitions d on (d.kind, d.name) = ('toolserver', offered.server)
    where d.roles is null or p8_core.may_use(d.roles)
  );
end $$;

create or replace function p8_core.entity_details(_entity_id int) returns jsonb
language plpgsql stable as $$
begin
  return (
    select jsonb_build_object('description', description, 'functions', p8_core.offered_functions(functions))
    from p8_core.entities where id = _entity_id
  );
end $$;

-- LOOKUP: the records with these names, in any case and of any entity, in the order of the names. Each row has its
-- entity's `description` and `functions`. FUZZY LOOKUP finds names that are spelt alike, best first, with a `score`.
create or replace function p8.lookup(names text[], max_rows int default null, fuzzy boolean default false) returns json
language plpgsql stable security definer
set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off
as $$
declare
  reader p8_core.reader := p8_core.reader();
  mode text := case when fuzzy then 'FUZZY LOOKUP' else 'LOOKUP' end;
  most_names int := case when fuzzy then 20 else 1000 end;
  wanted int := p8_core.row_limit(max_rows, case when fuzzy then 10 else 100 end);
  given text;
  key bigint;
  matches p8_core.candidate[];
  candidates p8_core.candidate[] := '{}';
  seen bigint[] := '{}';
  unresolved text[] := '{}';
begin
  if coalesce(cardinality(names), 0) not between 1 and most_names or array_position(names, null) is not null then
    perform p8_core.refuse(400, format('%1$s takes 1 to %2$s names, none of them null; write %1$s "name", "other"', mode, most_names));
  end if;

  foreach given in array names loop
    key := p8_core.name_key(reader.tenant_id, given);
    continue when key = any (seen);
    seen := seen || key;
    if fuzzy then
      matches := array(
        select (entity_id, record_id, p8_core.entity_details(entity_id) || jsonb_build_object('score', round(score::numeric, 3)))::p8_core.candidate
        from p8_core.similar_nodes(reader, given, wanted + 1)
      );
    else
      matches := array(
        select (entity_id, record_id, p8_core.entity_details(entity_id))::p8_core.candidate
        from p8_core.nodes_at(reader, key)
        -- The sum keeps the planner from walking the primary key for its order.
        order by entity_id + 0, record_id
        limit greatest(wanted + 1 - cardinality(candidates), 1)
      );
    end if;
    candidates := candidates || matches;
    if cardinality(matches) = 0 then
      unresolved := unresolved || given;
    end if;
  end loop;

  if fuzzy then
    candidates := array(
      select best from (
        select distinct on (entity_id, record_id) (entity_id, record_id, details)::p8_core.candidate as best, n
        from unnest(candidates) with ordinality as candidate (entity_id, record_id, details, n)
        order by entity_id, record_id, details -> 'score' desc
      ) once
      order by (best).details -> 'score' desc, n
    );
  end if;
  return p8_core.record_reply(
    'LOOKUP', candidates, wanted, unresolved, false,
    case when unresolved <> '{}' and fuzzy is not true then p8_core.suggestions(reader, unresolved) end
      || case when cardinality(candidates) > wanted then format('More than %s records match; raise LIMIT, up to 1000.', wanted) end
  );
end $$;

-- LOOKUP as a table, with no limit on rows or size.
create or replace function p8.get_entities(names text[])
returns table (entity text, name text, record json, description text, functions jsonb)
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
begin
  return query
  select e.name, node.name, stored.record, e.description, p8_core.offered_functions(e.functions)
  from (select min(given) as given, min(n) as n from unnest(names) with ordinality as asked (given, n) group by p8_core.fold(given)) asked
  cross join p8_core.nodes_at(reader, p8_core.name_key(reader.tenant_id, asked.given)) node
  join p8_core.entities e on e.id = node.entity_id
  cross join p8_core.read_records(node.entity_id, array[node.record_id]) stored
  order by asked.n, node.entity_id, node.record_id;
end $$;

grant execute on function p8.lookup, p8.get_entities to p8_caller;
