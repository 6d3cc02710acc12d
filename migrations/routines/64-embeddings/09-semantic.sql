-- The visible records that are nearest to an embedding, each by its best chunk, nearest first.
create or replace function p8_core.nearest_records(
  _reader p8_core.reader, _entity_id int, _space p8_core.embedding_spaces, _query vector, _wanted int
) returns p8_core.candidate[]
language plpgsql stable set enable_bitmapscan = off as $$
declare
  -- What p8_core.sees says of owners, as a range, so that one plan serves a member and an admin from the index.
  any_owner boolean := _entity_id = any (_reader.shared_ids) or _reader.whole_tenant;
  first_owner uuid := case when any_owner then '00000000-0000-0000-0000-000000000000' else _reader.user_id end;
  last_owner uuid := case when any_owner then 'ffffffff-ffff-ffff-ffff-ffffffffffff' else _reader.user_id end;
  total float8;
  exactly boolean;
  setting text;
  asked int := _wanted * 3 / 2;
  chunks p8_core.near_chunk[];
  nearest p8_core.candidate[];
begin
  -- HNSW walks past hidden rows too, so its cost falls as the visible set grows, while an exact search's rises. For ten
  -- records they met at about 1,200 of 10,000 vectors, and 5,700 of 100,000.
  select greatest(1, reltuples), not exists (
    select from p8_core.distances(_query)
    where (space_id, tenant_id, entity_id) = (_space.id, _reader.tenant_id, _entity_id) and owner_id between first_owner and last_owner
      and p8_core.is_sampled(record_id, hash)
    offset (greatest(1000, 0.8 * sqrt(_wanted) * greatest(1, reltuples) ^ (2 / 3.0)) / 16)::int
  )
  into total, exactly
  from pg_class where oid = p8_core.vector_table(_space.id)::regclass;
  if not exactly then
    -- A larger graph needs a wider beam: at 100,000 vectors, recall@10 was 0.91 with 70 and 0.97 with 150.
    setting := set_config('hnsw.ef_search', least(1000, greatest(40, asked, least(400, total ^ 0.6 / 6.4)))::int::text, true);
    setting := set_config('hnsw.iterative_scan', 'relaxed_order', true);
  end if;

  -- One record's chunks can crowd out the others, so it asks for more until there are no more to be had.
  loop
    if exactly then
      chunks := array(
        select (record_id, distance)::p8_core.near_chunk
        from (
          -- The sum keeps the planner from HNSW.
          select * from p8_core.distances(_query)
          where (space_id, tenant_id, entity_id) = (_space.id, _reader.tenant_id, _entity_id) and owner_id between first_owner and last_owner
          order by distance + 0, record_id limit asked
        ) near
        where p8_core.sees(_reader, entity_id, tenant_id, owner_id)
      );
    else
      chunks := array(
        select (record_id, distance)::p8_core.near_chunk from p8_core.distances(_query)
        where space_id = _space.id and (entity_id = _entity_id and p8_core.sees(_reader, entity_id, tenant_id, owner_id)) is true
        order by distance limit asked
      );
    end if;
    nearest := array(
      select p8_core.scored(_space.operator, _entity_id, record_id, distance)
      from (select record_id, min(distance) as distance from unnest(chunks) group by record_id order by distance, record_id limit _wanted) best
    );
    exit when cardinality(nearest) = _wanted or exactly and cardinality(chunks) < asked;

    -- An index scan can give up early, and an exact search then settles it. That one takes all its chunks the second time.
    asked := case when exactly then 2147483647 else asked * 4 end;
    exactly := exactly or cardinality(chunks) < asked / 4;
  end loop;
  return nearest;
end $$;

-- Under every operator, a higher score is nearer.
create or replace function p8_core.scored(_operator text, _entity_id int, _record_id uuid, _distance float8)
returns p8_core.candidate
language sql stable as $$
  select p8_core.candidate(
    _entity_id, _record_id, case _operator when '<=>' then 1 - _distance when '<#>' then -_distance else 1 / (1 + _distance) end
  )
$$;

create or replace function p8.semantic(
  embedding text, entity text, model text default null, max_rows int default null, made_in int default null
) returns json
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
  entity_id int := p8_core.find_entity(reader, entity);
  space p8_core.embedding_spaces := p8_core.find_space(entity_id, model);
  page int := p8_core.row_limit(max_rows, 10);
begin
  return p8_core.record_reply(
    'SEMANTIC', p8_core.nearest_records(reader, entity_id, space, p8_core.query_vector(space, embedding, made_in), page + 1), page,
    _notes => p8_core.pending_notes(reader, space.id, entity_id)
  );
end $$;

grant execute on function p8.semantic to p8_caller;
