create or replace function p8_core.count_records(_reader p8_core.reader, _entity p8_core.entities) returns bigint
language plpgsql stable as $$
declare
  visible bigint;
begin
  execute format('select count(*) from entities.%I where p8_core.sees($1, $2, tenant_id, owner_id)', _entity.table_name)
  into visible using _reader, _entity.id;
  return visible;
end $$;

-- In full, it has the whole description and the properties' JSON Schema too.
create or replace function p8_core.entity_summary(_reader p8_core.reader, _entity p8_core.entities, _pending json, _full boolean)
returns json
language sql stable as $$
  select json_object(
    'entity': _entity.name,
    'description': case when _full or length(_entity.description) <= 200 then _entity.description else left(_entity.description, 200) || '…' end,
    'table': format('entities.%I', _entity.table_name),
    'columns': (select json_object_agg(name, type) from jsonb_to_recordset(_entity.columns) as (name text, type text)),
    'key': _entity.key,
    'visibility': case when _entity.shared then 'tenant' else 'owner' end,
    'records': p8_core.count_records(_reader, _entity),
    'edges': (select json_object_agg("column", relation) from jsonb_to_recordset(_entity.edges) as ("column" text, relation text)),
    'embedded': nullif(_entity.embeds, '{}'),
    'pending': _pending,
    'functions': nullif(p8_core.offered_functions(_entity.functions), '{}'),
    'schema': (
      select v.compiled -> 'schema' from p8_core.definitions d join p8_core.definition_versions v on v.id = d.version_id
      where _full and (d.kind, d.name) = ('agent', _entity.name)
    )
    absent on null
  )
$$;

create or replace function p8_core.entity_summaries(_reader p8_core.reader, _only_id int default null) returns json[]
language sql stable as $$
  select array_agg(p8_core.entity_summary(_reader, e, waiting.models, _only_id is not null) order by e.name)
  from p8_core.entities e
  left join (
    select entity, json_agg(json_build_object('model', model, 'pending', pending, 'failed', failed)) as models
    from p8_core.pending_embeddings() where pending + failed > 0 group by entity
  ) waiting on waiting.entity = e.name
  where e.id = any (_reader.entity_ids) and e.id = coalesce(_only_id, e.id)
$$;

create or replace function p8_core.modes() returns table (mode text, syntax text, answers text)
language sql immutable as $$
  values
    ('LOOKUP', '[FUZZY] LOOKUP "name", … [LIMIT n]', 'the records with these names; FUZZY allows for spelling'),
    ('GRAPH', 'GRAPH "name" [DEPTH n] [TYPE relation] [LIMIT n]', 'what lies within n hops, in either direction'),
    ('RELEVANCE', 'RELEVANCE "name", … [TYPE relation] [LIMIT n]', 'what is most related to these'),
    ('PATH', 'PATH "a", "b", … [DEPTH n] [TYPE relation] [LIMIT n]', 'how these are connected'),
    ('TEXT', 'TEXT "words" FROM Entity [LIMIT n]', 'records that hold these words or codes'),
    ('SEMANTIC', 'SEMANTIC "text" FROM Entity [USING model] [LIMIT n]', 'records with this meaning, by their embedded columns'),
    ('SEARCH', 'SEARCH "text" FROM Entity [USING model] [LIMIT n]', 'TEXT and SEMANTIC together'),
    ('SCHEMA', 'SCHEMA ["facet"]', 'what exists; a facet is an entity''s name, relations, modes, models or pending'),
    ('SQL', 'SELECT … FROM entities.table', 'read-only SQL, for filters, counts and joins; each table also has id, owner_id, created_at and updated_at')
$$;

-- SCHEMA: a row for each entity that is open to the caller, with notes on how to ask. Every count is of visible rows.
create or replace function p8.schema(facet text default null) returns json
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
  entity p8_core.entities := (select e from p8_core.entities e where id = (select p8_core.match_entity(reader, facet)));
  described json[];
  kept json[];
  notes text[];
begin
  -- An entity may be called Models, and is meant when its name is spelt exactly.
  case lower(case when facet = entity.name and facet <> lower(facet) then '' else coalesce(facet, 'entities') end)
    when 'entities' then
      described := p8_core.entity_summaries(reader);
      notes := array(select format('%s: %s.', syntax, answers) from p8_core.modes());
    when 'modes' then
      described := array(select to_json(m) from p8_core.modes() m);
    when 'pending' then
      described := array(select to_json(p) from p8_core.pending_embeddings() p);
    when 'models' then
      described := array(
        select json_build_object('model', name, 'use', sort, 'default', coalesce(p8_core.default_model(sort) ->> 'name' = name, false))
        from p8_core.definitions, unnest('{embedding, chat}'::text[]) as sort
        where kind = 'model' and sort = any (offers) and p8_core.may_use(roles)
        order by sort desc, name
      );
    when 'relations' then
      described := array(
        select json_build_object('relation', relation, 'edges', count(*))
        from p8_core.edges e
        where p8_core.sees(reader, e.entity_id, tenant_id, owner_id, shared)
          -- Held to some entities, it counts an edge made by hand only between their records.
          and (e.entity_id is not null or (select p8_core.within(p8_core.caller(), null))
            or exists (select from p8_core.nodes_at(reader, from_key)) and exists (select from p8_core.nodes_at(reader, to_key)))
        group by relation
        order by count(*) desc, relation
      );
    else
      if entity.id is null then
        perform p8_core.refuse(400, format(
          'there is no facet "%s"; write SCHEMA alone, or with one of %s', left(facet, 100),
          concat_ws(', ', 'relations, modes, models, pending', p8_core.nearest_entities(reader, facet))
        ));
      end if;
      described := p8_core.entity_summaries(reader, entity.id);
  end case;

  kept := array(
    select line from (select line, sum(octet_length(line::text)) over (rows unbounded preceding) as bytes from unnest(described) line) sized
    where bytes < 900000
  );
  if cardinality(kept) < cardinality(described) then
    notes := notes || 'Rows were left out to keep the reply under 1 MB; write SELECT name FROM p8.entities for every entity.'::text;
  end if;
  return p8_core.reply('SCHEMA', kept, '{}', cardinality(kept) < cardinality(described), notes);
end $$;

grant execute on function p8.schema to p8_caller;
