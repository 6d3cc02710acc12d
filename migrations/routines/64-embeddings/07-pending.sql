-- The visible records of an entity that lack vectors in a space. A record has failed when the provider refused its text,
-- or its owner's last run did. The reason can quote any text of that owner's, so a colleague is not told it.
create or replace function p8_core.count_pending(
  _reader p8_core.reader, _embedded p8_core.embedded_entities, out pending bigint, out failed bigint, out error text
)
language plpgsql stable as $$
begin
  select coalesce(sum(records) filter (where reason is null), 0), coalesce(sum(records) filter (where reason is not null), 0),
    min(reason) filter (where owner_id = _reader.user_id or _reader.whole_tenant)
  into pending, failed, error
  from (
    select owner_id, count(*) as records, coalesce(min(p.error) filter (where retry_at is not null), (
      select run.error from p8_core.duties duty join p8_core.runs run on run.id = duty.run_id
      where (duty.owner_id, duty.workflow) = (p.owner_id, 'embed_records') and duty.input -> 'space' = to_jsonb(_embedded.space_id)
      order by run.finished_at desc nulls first
      limit 1
    )) as reason
    from p8_core.pending_records p
    where (space_id, entity_id) = (_embedded.space_id, _embedded.entity_id) and p8_core.sees(_reader, entity_id, tenant_id, owner_id)
      and (_embedded.swept_to is null or record_id <= _embedded.swept_to)
    group by owner_id, retry_at is null
  ) owners;

  if _embedded.swept_to is not null then
    pending := pending + count(*) from p8_core.nodes
    where entity_id = _embedded.entity_id and record_id > _embedded.swept_to and p8_core.sees(_reader, entity_id, tenant_id, owner_id);
  end if;
end $$;

-- A row for each entity with `x-embed` fields and each model that embeds them. While there is none, `model` is null.
create or replace function p8_core.pending_embeddings()
returns table (entity text, model text, pending bigint, failed bigint, error text)
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
begin
  return query
  select e.name, space.model ->> 'name', counted.*
  from p8_core.entities e
  join p8_core.embedded_entities embedded on embedded.entity_id = e.id
  join p8_core.embedding_spaces space on space.id = embedded.space_id,
    p8_core.count_pending(reader, embedded) counted
  where e.id = any (reader.entity_ids)
  union all
  select e.name, null, (select count(*) from p8_core.nodes where entity_id = e.id and p8_core.sees(reader, entity_id, tenant_id, owner_id)),
    0, 'there is no default embedding model'
  from p8_core.entities e
  where e.id = any (reader.entity_ids) and e.embeds <> '{}' and not exists (select from p8_core.embedding_spaces)
  order by 1, 2;
end $$;

grant execute on function p8_core.pending_embeddings to p8_caller;

-- For a reply that may lack records because of those.
create or replace function p8_core.pending_notes(_reader p8_core.reader, _space_id int, _entity_id int) returns text[]
language plpgsql stable as $$
declare
  embedded p8_core.embedded_entities;
  counted record;
begin
  select * into embedded from p8_core.embedded_entities
  where (space_id, entity_id) = (_space_id, _entity_id) and (
    swept_to is not null or exists (select from p8_core.pending_records where (tenant_id, entity_id) = (_reader.tenant_id, _entity_id))
  );
  if not found then
    return '{}';
  end if;
  counted := p8_core.count_pending(_reader, embedded);
  return array[
    'Records still waiting to be embedded: ' || nullif(counted.pending, 0) || '. Only TEXT finds them for now; ask again shortly.',
    'Records that could not be embedded: ' || nullif(counted.failed, 0) || coalesce(' (' || counted.error || ')', '')
      || '. Only TEXT finds them for now; they will be tried again.'
  ];
end $$;
