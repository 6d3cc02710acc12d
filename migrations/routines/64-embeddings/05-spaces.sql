create or replace function p8_core.model_fingerprint(_model json) returns text
language sql stable
return json_build_array(
  _model ->> 'base_url', _model ->> 'model', _model ->> 'dimensions', coalesce(_model ->> 'distance', 'cosine')
)::text;

-- The models that records are embedded with: the default one and those with `index: true`, once there is text for them.
create or replace function p8_core.indexing_models() returns table (fingerprint text, model json, is_default boolean)
language sql stable as $$
  select distinct on (1) p8_core.model_fingerprint(v.compiled), v.compiled, is_default is true
  from p8_core.definitions d
  join p8_core.definition_versions v on v.id = d.version_id,
    lateral (select d.name = p8_core.default_model('embedding') ->> 'name') as role (is_default)
  where d.kind = 'model' and (is_default or v.compiled ->> 'index' = 'true')
    and exists (select from p8_core.entities where embeds <> '{}')
  order by 1, is_default desc, d.name
$$;

-- One vector in 16, which is enough to tell a small set of vectors from a large one. Indexes depend on its results.
create or replace function p8_core.is_sampled(_record_id uuid, _hash uuid) returns boolean
language sql immutable parallel safe
return uuid_hash_extended(_record_id, uuid_hash(_hash)) & 15 = 0;

create or replace function p8_core.create_space(_model json, _is_default boolean) returns void
language plpgsql as $$
declare
  size numeric := _model ->> 'dimensions';
  distance text := coalesce(_model ->> 'distance', 'cosine');
  space p8_core.embedding_spaces;
begin
  if (size <= 4000) is not true then
    perform p8_core.refuse(400, format(
      'model "%s": dimensions: %s, since it embeds the `x-embed` fields of records; text-embedding-3-small has 1536', _model ->> 'name',
      case when size is null then 'is required' else 'must be at most 4000' end
    ));
  end if;
  insert into p8_core.embedding_spaces (fingerprint, model, is_default, dimensions, vector_type, operator)
  values (
    p8_core.model_fingerprint(_model), _model, _is_default, size, case when size > 2000 then 'halfvec' else 'vector' end,
    case distance when 'cosine' then '<=>' when 'inner_product' then '<#>' when 'l2' then '<->' end
  )
  returning * into space;

  -- Either type fits a page at its largest, and an exact search is several times faster for not reading a TOAST table.
  execute format(
    'create table %1$s (
       record_id uuid not null, tenant_id uuid not null, owner_id uuid not null, hash uuid not null, entity_id int not null,
       embedding %2$s(%3$s) storage plain not null,
       primary key (record_id, entity_id, hash)
     );
     create index on %1$s (tenant_id, entity_id, owner_id);
     create index on %1$s (tenant_id, entity_id, owner_id) where p8_core.is_sampled(record_id, hash);
     create index on %1$s (hash, owner_id);
     create index on %1$s using hnsw (embedding %2$s_%4$s_ops);
     alter table %1$s enable row level security',
    p8_core.vector_table(space.id), space.vector_type, size, replace(distance, 'inner_product', 'ip')
  );
end $$;

-- Planning dynamic SQL costs more than a small search. So p8_core.distances has a branch for each space, with its table
-- and operator, and is written again when one comes or goes. The planner inlines it.
create or replace function p8_core.write_distances() returns void
language plpgsql as $$
begin
  execute format(
    'create or replace function p8_core.distances(vector)
     returns table (space_id int, entity_id int, record_id uuid, tenant_id uuid, owner_id uuid, hash uuid, distance float8)
     language sql stable as %L',
    (
      select coalesce(string_agg(format(
        'select %s, entity_id, record_id, tenant_id, owner_id, hash, embedding %s $1::%s from %s', id, operator, vector_type, p8_core.vector_table(id)
      ), ' union all '), 'select 0, 0, null::uuid, null::uuid, null::uuid, null::uuid, 0::float8 where false')
      from p8_core.embedding_spaces
    )
  );
end $$;

select p8_core.write_distances();

-- Brings the spaces, and what is embedded in them, in line with the definitions. Every change to those ends with it.
create or replace function p8_core.sync_embeddings() returns void
language plpgsql as $$
declare
  embedded p8_core.embedded_entities;
  gone_id int;
begin
  for embedded in
    delete from p8_core.embedded_entities
    where entity_id not in (select id from p8_core.entities where embeds <> '{}')
      or space_id not in (select id from p8_core.embedding_spaces join p8_core.indexing_models() using (fingerprint))
    returning *
  loop
    perform p8_core.drop_vector_triggers(embedded);
    delete from p8_core.pending_records where (space_id, entity_id) = (embedded.space_id, embedded.entity_id);
    delete from p8_core.pending_chunks where (space_id, entity_id) = (embedded.space_id, embedded.entity_id);
    if exists (select from p8_core.embedding_spaces join p8_core.indexing_models() using (fingerprint) where id = embedded.space_id) then
      perform p8_core.forget_vectors(embedded, null);
    end if;
  end loop;
  for gone_id in
    delete from p8_core.embedding_spaces where fingerprint not in (select fingerprint from p8_core.indexing_models()) returning id
  loop
    execute 'drop table ' || p8_core.vector_table(gone_id);
  end loop;

  update p8_core.embedding_spaces space set model = wanted.model, is_default = wanted.is_default from p8_core.indexing_models() wanted
  where wanted.fingerprint = space.fingerprint and (wanted.model::text, wanted.is_default) <> (space.model::text, space.is_default);
  perform p8_core.create_space(model, is_default) from p8_core.indexing_models()
  where fingerprint not in (select fingerprint from p8_core.embedding_spaces);
  if found or gone_id is not null then
    perform p8_core.write_distances();
  end if;

  for embedded in
    insert into p8_core.embedded_entities as known
    select space.id, entity.id, table_name, embeds, '00000000-0000-0000-0000-000000000000'
    from p8_core.embedding_spaces space, p8_core.entities entity
    where embeds <> '{}' and (space.id, entity.id, embeds) not in (select space_id, entity_id, columns from p8_core.embedded_entities)
    on conflict (space_id, entity_id) do update set columns = excluded.columns, swept_to = excluded.swept_to
    returning *
  loop
    perform p8_core.add_vector_triggers(embedded);
    perform p8_core.sweep_records(embedded);
  end loop;
end $$;
