-- The visible records that are nearest to an embedding, each by its best chunk, nearest first.
create or replace function p8_core.nearest_records(
  _reader p8_core.reader, _entity p8_core.entities, _space p8_core.embedding_spaces, _embedding jsonb, _wanted int
) returns p8_core.candidate[]
language plpgsql stable
set enable_seqscan = off set jit = off
as $$
declare
  query vector := p8_core.query_vector(_space, _embedding);
  vectors text := p8_core.vector_table(_space.id);
  visible text := format(
    'entity_id = %s and p8_core.reaches(tenant_id, owner_id, %L, %L, %L, %L)',
    _entity.id, _entity.shared, _reader.tenant_id, _reader.user_id, _reader.whole_tenant
  );
  distance text := format('embedding %s $1::%s', _space.operator, _space.vector_type);
  ranking constant text :=
    'select (array_agg((%s, record_id, jsonb_build_object(''score'', (%s)::real))::p8_core.candidate order by distance, record_id))[:$2], sum(chunks)
     from (select record_id, min(distance) as distance, count(*) as chunks from (%s) near group by 1 order by 2, 1 limit $3) best';
  score text := case _space.operator when '<=>' then '1 - distance' when '<#>' then '-distance' else '1 / (1 + distance)' end;
  -- The index walks past hidden rows too, so its cost falls as the visible set grows, and an exact search's rises.
  exact_up_to int := greatest(1000, sqrt(10 * _wanted * greatest(0, (select reltuples from pg_class where oid = vectors::regclass))));
  is_large boolean;
  asked int := 2 * _wanted;
  seen int;
  nearest p8_core.candidate[];
begin
  execute format('select true from %s where %s offset %s limit 1', vectors, visible, exact_up_to) into is_large;
  if is_large then
    perform set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', least(1000, greatest(100, asked))::text, true);
  end if;
  -- One record's chunks can crowd out the others, so it asks for more until the index has no more to give.
  while is_large loop
    execute format(ranking, _entity.id, score, format(
      'select record_id, %1$s as distance from %2$s where (%3$s) is true order by %1$s limit $3', distance, vectors, visible
    )) into nearest, seen using query, _wanted, asked;
    exit when seen is distinct from asked;
    if cardinality(nearest) = _wanted then
      return nearest;
    end if;
    asked := asked * 4;
  end loop;

  execute format(ranking, _entity.id, score, format('select record_id, %s as distance from %s where %s', distance, vectors, visible))
  into nearest, seen using query, _wanted, _wanted;
  return coalesce(nearest, '{}');
end $$;

create or replace function p8.semantic(embedding jsonb, entity text, model text default null, max_rows int default null)
returns json
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
  target p8_core.entities := p8_core.find_entity(reader, entity);
  space p8_core.embedding_spaces := p8_core.find_space(target, model);
  page int := p8_core.row_limit(max_rows, 10);
begin
  return p8_core.record_reply(
    'SEMANTIC', p8_core.nearest_records(reader, target, space, embedding, page + 1), page,
    _notes => p8_core.pending_notes(reader, space.id, target.id)
  );
end $$;

grant execute on function p8.semantic to p8_caller;
