-- The caller of these holds the records' rows in pending_records.

-- For those that are not cut yet, drops the vectors of text that has gone, and lists the chunks that lack one.
create or replace function p8_core.cut_records(_embedded p8_core.embedded_entities, _record_ids uuid[]) returns void
language plpgsql as $$
declare
  uncut uuid[];
begin
  with marked as (
    update p8_core.pending_records set is_cut = true
    where (space_id, entity_id) = (_embedded.space_id, _embedded.entity_id) and record_id = any (_record_ids) and not is_cut
    returning record_id
  )
  select array_agg(record_id) into uncut from marked;
  if uncut is null then
    return;
  end if;

  delete from p8_core.pending_chunks where (space_id, entity_id) = (_embedded.space_id, _embedded.entity_id) and record_id = any (uncut);
  execute format(
    'with wanted as materialized (
       select r.id, c.hash, c.chunk from entities.%2$I r, p8_core.chunks(%3$s) c where r.id = any ($3)
     ), stale as (
       delete from %1$s where entity_id = $2 and record_id = any ($3) and (record_id, hash) not in (select id, hash from wanted)
     )
     insert into p8_core.pending_chunks (space_id, entity_id, record_id, hash, chunk)
     select $1, $2, id, hash, chunk from wanted w
     where not exists (select from %1$s v where (v.entity_id, v.record_id, v.hash) = ($2, w.id, w.hash) offset 0)',
    p8_core.vector_table(_embedded.space_id), _embedded.table_name, p8_core.embedded_texts(_embedded, 'r')
  ) using _embedded.space_id, _embedded.entity_id, uncut;
end $$;

-- A record with no chunk left is done, and one with only refused chunks waits for another try.
create or replace function p8_core.settle_records(_embedded p8_core.embedded_entities, _record_ids uuid[]) returns void
language sql as $$
  delete from p8_core.pending_records p
  where (space_id, entity_id) = (_embedded.space_id, _embedded.entity_id) and record_id = any (_record_ids) and not exists (
    select from p8_core.pending_chunks c where (c.space_id, c.entity_id, c.record_id) = (p.space_id, p.entity_id, p.record_id) offset 0
  );
  update p8_core.pending_records p set retry_at = p8_core.now() + greatest(p8_core.now() - marked_at, interval '10 minutes')
  where (space_id, entity_id) = (_embedded.space_id, _embedded.entity_id) and record_id = any (_record_ids) and not exists (
    select from p8_core.pending_chunks c
    where (c.space_id, c.entity_id, c.record_id) = (p.space_id, p.entity_id, p.record_id) and not refused offset 0
  );
$$;

-- Stores the vectors in `_given`, which is {hash: vector}. Without that, it looks at up to `_max_chunks` chunks and gives
-- those that still lack one. A chunk takes the vector of the same text in another of the owner's records: never another
-- user's, or how soon a text is done would tell who else has it.
create or replace function p8_core.fill_vectors(
  _embedded p8_core.embedded_entities, _record_ids uuid[], _given jsonb default null, _max_chunks int default null
) returns table (hash uuid, chunk text)
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_custom_plan set jit = off
as $$
begin
  perform p8_core.cut_records(_embedded, _record_ids);
  return query execute format(
    'with lacking as materialized (
       select c.*, p.tenant_id, p.owner_id, coalesce(
         ($4 ->> c.hash::text)::vector, (select v.embedding from %1$s v where (v.owner_id, v.hash) = (p.owner_id, c.hash) limit 1)
       ) as embedding
       from (
         select ctid as place, record_id, hash, chunk from p8_core.pending_chunks
         where (space_id, entity_id) = ($1, $2) and record_id = any ($3) and not refused and ($4 is null or hash = any ($5))
         limit $6
       ) c, lateral (
         select * from p8_core.pending_records where (space_id, entity_id, record_id) = ($1, $2, c.record_id) offset 0
       ) p
     ), stored as (
       insert into %1$s (entity_id, record_id, tenant_id, owner_id, hash, embedding)
       select $2, record_id, tenant_id, owner_id, hash, embedding from lacking where embedding is not null
     ), done as (
       delete from p8_core.pending_chunks where ctid = any (array(select place from lacking where embedding is not null))
     )
     select distinct on (hash) hash, chunk from lacking where embedding is null',
    p8_core.vector_table(_embedded.space_id)
  ) using _embedded.space_id, _embedded.entity_id, _record_ids, _given, array(select jsonb_object_keys(_given)::uuid), _max_chunks;
  perform p8_core.settle_records(_embedded, _record_ids);
end $$;
