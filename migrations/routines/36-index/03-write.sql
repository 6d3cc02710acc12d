create or replace function p8_core.as_indexed(_entity p8_core.entities, _record jsonb, _name text) returns p8_core.indexed_record
language plpgsql immutable as $$
begin
  return (
    (_record ->> 'id')::uuid, (_record ->> 'tenant_id')::uuid, (_record ->> 'owner_id')::uuid, _name,
    -- The digits of an id would match any search for a number.
    concat_ws(E'\n', nullif(_name, _record ->> 'id'), (
      select string_agg(string #>> '{}', E'\n')
      from jsonb_to_recordset(_entity.columns) as property (name text, type text),
        jsonb_path_query(_record -> property.name, 'strict $.** ? (@.type() == "string")') as string
      where property.type in ('text', 'jsonb')
    )),
    (
      select jsonb_agg(jsonb_build_object('relation', relation, 'names', _record -> "column"))
      from jsonb_to_recordset(_entity.edges) as edge ("column" text, relation text)
    )
  );
end $$;

-- Writes what differs from the index as it stands. The tables may have been empty when these statements were planned,
-- so each is held to lookups by key.
create or replace function p8_core.index_batch(_entity_id int, _records p8_core.indexed_record[]) returns void
language plpgsql
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_bitmapscan = off set jit = off
as $$
declare
  changed uuid[];
begin
  with written as (
    insert into p8_core.nodes as node (entity_id, record_id, tenant_id, owner_id, name, name_key, digest)
    select _entity_id, record_id, tenant_id, owner_id, name, p8_core.name_key(tenant_id, name),
      p8_core.record_key(tenant_id::text, owner_id::text, name, links::text)
    from unnest(_records)
    on conflict (entity_id, record_id) do update
    set (tenant_id, owner_id, name, name_key, digest)
      = (excluded.tenant_id, excluded.owner_id, excluded.name, excluded.name_key, excluded.digest)
    where node.digest <> excluded.digest
    returning record_id
  )
  select array_agg(record_id) into changed from written;

  if changed is not null then
    delete from p8_core.edges where entity_id = _entity_id and record_id = any (changed);

    insert into p8_core.edges (tenant_id, owner_id, from_key, to_key, entity_id, record_id, relation, from_name, to_name)
    select tenant_id, owner_id, from_key, to_key, _entity_id, record_id, relation, from_name, to_name
    from (
      select record_id, tenant_id, owner_id, links, p8_core.name_key(tenant_id, name) as from_key, left(name, 256) as from_name
      from unnest(_records)
      where links is not null and record_id = any (changed)
      offset 0
    ) source, lateral (
      select distinct on (1, 2) relation, p8_core.name_key(tenant_id, to_name) as to_key, to_name
      from jsonb_to_recordset(links) as link (relation text, names jsonb),
        jsonb_array_elements_text(jsonb_path_query_array(names, '$[*] ? (@ like_regex "\\S")')) as to_name
    ) target;
  end if;

  insert into p8_core.texts (entity_id, record_id, tenant_id, owner_id, digest, words)
  select _entity_id, record_id, tenant_id, owner_id, digest,
    array(select p8_core.word_key(tenant_id, _entity_id, word) from unnest(p8_core.words(body)) order by 1)
  from unnest(_records) given, p8_core.record_key(tenant_id::text, owner_id::text, body) as digest
  where digest is distinct from (
    select t.digest from p8_core.texts t where (t.entity_id, t.record_id) = (_entity_id, given.record_id)
  )
  on conflict (entity_id, record_id) do update
  set (tenant_id, owner_id, digest, words) = (excluded.tenant_id, excluded.owner_id, excluded.digest, excluded.words);
end $$;

-- Takes a cursor over rows as jsonb and their names, in batches, so that memory stays flat.
create or replace function p8_core.index_records(_entity p8_core.entities, _rows refcursor) returns void
language plpgsql as $$
declare
  fetched jsonb;
  name text;
  batch p8_core.indexed_record[] := '{}';
  bytes bigint := 0;
begin
  loop
    fetch _rows into fetched, name;
    if fetched is not null then
      batch := array_append(batch, p8_core.as_indexed(_entity, fetched, name));
      bytes := bytes + pg_column_size(fetched);
    end if;
    if bytes > 0 and (fetched is null or cardinality(batch) = 200 or bytes > 4000000) then
      perform p8_core.index_batch(_entity.id, batch);
      batch := '{}';
      bytes := 0;
    end if;
    exit when fetched is null;
  end loop;
  close _rows;
end $$;
