-- Cuts text into chunks of at most 2,000 characters, which is 8,000 bytes, and so under OpenAI's 8,192 tokens in any
-- script. Each starts with the last words of the one before. The words themselves decide where a cut falls, so after
-- an edit the cuts soon fall where they did, and the chunks beyond keep their vectors.
create or replace function p8_core.cut_text(_text text) returns setof text
language plpgsql immutable strict as $$
declare
  word text;
  previous text := '';
  chunk text := '';
  added int := 0;
begin
  if length(_text) <= 2000 then
    return next _text;
    return;
  end if;
  -- A bounded pattern is seven times slower, so only a word that is too long meets one.
  for word in
    select unnest(case when length(match[1]) <= 64 then match else array(select (regexp_matches(match[1], '.{1,64}', 'g'))[1]) end)
    from regexp_matches(_text collate "C", '[^\s、。，]+[\s、。，]?', 'g') as match
  loop
    chunk := chunk || word;
    added := added + length(word);
    if added > 1700 or added > 800 and hashtext((previous || word) collate "C") % 48 = 0 then
      return next chunk;
      chunk := regexp_replace(right(chunk, 200), '^\S{0,64}\s', '');
      added := 0;
    end if;
    previous := word;
  end loop;
  if added > 0 then
    return next chunk;
  end if;
end $$;

-- A record's chunks, each once. Blank text, as JavaScript's trim() has it, is not sent to a model.
create or replace function p8_core.chunks(_texts text[]) returns table (hash uuid, chunk text)
language sql immutable as $$
  select distinct on (1) p8_core.record_key(chunk), chunk
  from unnest(_texts) as whole, p8_core.cut_text(whole) as chunk
  where chunk ~ '[^\s\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]'
$$;

-- The SQL for the embedded texts of a row with this alias.
create or replace function p8_core.embedded_texts(_embedded p8_core.embedded_entities, _alias text) returns text
language sql stable
return (select format('array[%s]', string_agg(format('%I.%I::text', _alias, name), ', ')) from unnest(_embedded.columns) as name);

create or replace function p8_core.vector_table(_space_id int) returns text
language sql immutable
return 'p8_core.vectors_' || _space_id::text;

-- Brings the vectors of these records, whose pending rows the caller holds, in line with their text as it is now, and
-- gives the chunks that still lack one. Vectors come from `_given`, which is {hash: vector}, or from the same text in
-- another of the owner's records: never another user's, or how soon a text is done would tell who else has it.
create or replace function p8_core.fill_vectors(
  _embedded p8_core.embedded_entities, _record_ids uuid[], _given jsonb, _max_chunks int
) returns table (hash uuid, chunk text)
language plpgsql set enable_seqscan = off set jit = off as $$
begin
  return query execute format(
    'with wanted as materialized (
       select r.id, r.tenant_id, r.owner_id, c.hash, c.chunk from entities.%2$I r, p8_core.chunks(%3$s) c where r.id = any ($3)
     ), stale as (
       delete from %1$s where entity_id = $2 and record_id = any ($3) and (record_id, hash) not in (select id, hash from wanted)
     ), lacking as materialized (
       select w.*, coalesce(
         ($4 ->> w.hash::text)::vector, (select v.embedding from %1$s v where (v.owner_id, v.hash) = (w.owner_id, w.hash) limit 1)
       ) as embedding
       from wanted w
       where not exists (select from %1$s v where (v.entity_id, v.record_id, v.hash) = ($2, w.id, w.hash) offset 0)
     ), stored as (
       insert into %1$s (entity_id, record_id, tenant_id, owner_id, hash, embedding)
       select $2, id, tenant_id, owner_id, hash, embedding from lacking where embedding is not null
     ), missing as materialized (
       select l.id, l.hash, l.chunk, l.hash = any (p.refused) as refused
       from lacking l join p8_core.pending_records p on (p.space_id, p.entity_id, p.record_id) = ($1, $2, l.id)
       where l.embedding is null
     ), done as (
       delete from p8_core.pending_records
       where (space_id, entity_id) = ($1, $2) and record_id = any (array(select unnest($3) except select id from missing))
     ), failed as (
       update p8_core.pending_records set retry_at = p8_core.now() + greatest(p8_core.now() - marked_at, interval ''10 minutes'')
       where (space_id, entity_id) = ($1, $2) and record_id = any (array(select id from missing group by id having bool_and(refused)))
     )
     select distinct on (hash) hash, chunk from missing where not refused limit $5',
    p8_core.vector_table(_embedded.space_id), _embedded.table_name, p8_core.embedded_texts(_embedded, 'r')
  ) using _embedded.space_id, _embedded.entity_id, _record_ids, _given, _max_chunks;
end $$;
