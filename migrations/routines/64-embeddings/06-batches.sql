-- The two halves of an attempt at `embed_records`, around its model call. Neither waits for a writer: a record that is
-- being changed is skipped, and its turn comes again.

-- Locks those of these records, given as [{entity_id, record_id}], that are still pending for the run's owner.
create or replace function p8_core.hold_pending(_run p8_core.runs, _records jsonb)
returns table (embedded p8_core.embedded_entities, record_ids uuid[])
language sql as $$
  with held as (
    select p.space_id, p.entity_id, p.record_id
    from jsonb_to_recordset(_records) as given (entity_id int, record_id uuid)
    join p8_core.pending_records p using (entity_id, record_id)
    where p.space_id = (_run.input -> 'space')::int and p.owner_id = _run.owner_id
    for update of p skip locked
  )
  select e, ids
  from (select space_id, entity_id, array_agg(record_id) as ids from held group by 1, 2) grouped
  join p8_core.embedded_entities e using (space_id, entity_id)
$$;

-- The owner's oldest pending text, as {model, records, chunks: {hash: text}, full}. `full` says that more is waiting.
create or replace function p8_core.take_embedding_batch(_lease text) returns json
language plpgsql security definer
set enable_seqscan = off set enable_bitmapscan = off set jit = off
as $$
declare
  -- 128 vectors make a reply of a few megabytes. OpenAI takes 300,000 tokens, and a token is a byte at least.
  max_chunks constant int := 128;
  max_bytes constant int := 250000;
  run p8_core.runs := p8_core.run_of((p8_core.hold_lease(_lease)).run_id);
  space int := run.input -> 'space';
  records jsonb := '[]';
  chunks json;
  is_full boolean := false;
begin
  if p8_core.take_duty(run) then
    select coalesce(jsonb_agg(jsonb_build_object('entity_id', entity_id, 'record_id', record_id)) filter (where before < max_bytes), '[]'),
      count(*) = max_chunks or coalesce(sum(bytes), 0) > max_bytes
    into records, is_full
    from (
      select *, sum(bytes) over (order by marked_at rows unbounded preceding) - bytes as before
      from (
        select * from p8_core.pending_records where (owner_id, space_id) = (run.owner_id, space) and retry_at is null
        order by marked_at limit max_chunks for update skip locked
      ) oldest
    ) sized;
  end if;

  select json_object_agg(hash, chunk) filter (where n <= max_chunks and bytes <= max_bytes),
    is_full or count(*) > max_chunks or coalesce(max(bytes), 0) > max_bytes
  into chunks, is_full
  from (
    select hash, chunk, row_number() over () as n, sum(octet_length(chunk)) over (rows unbounded preceding) as bytes
    from p8_core.hold_pending(run, records), p8_core.fill_vectors(embedded, record_ids, _max_chunks => max_chunks + 1)
  ) lacking;
  return json_build_object(
    'model', (select model from p8_core.embedding_spaces where id = space), 'records', records,
    'chunks', coalesce(chunks, '{}'), 'full', is_full
  );
end $$;

-- `_vectors` and `_refusals` are keyed by hash, and a record takes only those of the text that it has now. Says whether
-- the run's work is over.
create or replace function p8_core.store_embedding_batch(_lease text, _records jsonb, _vectors jsonb, _refusals jsonb)
returns boolean
language plpgsql security definer
set enable_seqscan = off set enable_bitmapscan = off set jit = off
as $$
declare
  open p8_core.open_steps := p8_core.hold_lease(_lease);
  run p8_core.runs := p8_core.run_of(open.run_id);
  held record;
begin
  for held in select * from p8_core.hold_pending(run, _records) loop
    if _refusals <> '{}' then
      with said as (
        update p8_core.pending_chunks set refused = true
        where (space_id, entity_id) = ((held.embedded).space_id, (held.embedded).entity_id) and record_id = any (held.record_ids)
          and hash = any (array(select jsonb_object_keys(_refusals)::uuid))
        returning *
      )
      update p8_core.pending_records p set error = _refusals ->> said.hash::text
      from said where (p.space_id, p.entity_id, p.record_id) = (said.space_id, said.entity_id, said.record_id);
    end if;
    perform p8_core.fill_vectors(held.embedded, held.record_ids, _vectors);
  end loop;

  if _vectors <> '{}' or _refusals <> '{}' then
    perform p8_core.note_progress(open);
  end if;
  return p8_core.end_duty(run,
    'select from p8_core.pending_records where owner_id = ($1).owner_id and space_id = (($1).input -> ''space'')::int and retry_at is null'
  );
end $$;

grant execute on function p8_core.take_embedding_batch, p8_core.store_embedding_batch to p8_runner;
