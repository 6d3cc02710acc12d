select p8_core.define_builtin('embed_topics', 'embed', '{"topics": true}', 120);

create or replace view p8_core.unembedded_topics with (security_invoker) as
select id, meaning from p8_core.topics t
where not exists (select from p8_core.topic_vectors v where v.id = t.id)
  and (select p8_core.default_model('embedding')) is not null;

-- Drops the vectors that no longer apply, gives refused texts another try, and has a run embed what is left.
create or replace function p8_core.sync_topic_vectors() returns void
language plpgsql as $$
declare
  current text := p8_core.model_fingerprint(p8_core.default_model('embedding'));
begin
  delete from p8_core.topic_vectors v
  where fingerprint <> current or embedding is null or not exists (select from p8_core.topics t where t.id = v.id);

  -- Topics belong to no one user. Whoever's run is already at work goes on, so that two do not embed the same text.
  perform p8_core.wake('embed_topics', coalesce(duty.tenant_id, p8.tenant_id()), coalesce(duty.owner_id, p8.user_id()), '{}')
  from (select from p8_core.unembedded_topics limit 1) work
  left join (select * from p8_core.duties where workflow = 'embed_topics' limit 1) duty on true;
end $$;

-- The two halves of an attempt, in the shapes of take_embedding_batch and store_embedding_batch. What is handed from
-- one to the other as `records` is the model's fingerprint.
create or replace function p8_core.take_topic_batch(_lease text) returns json
language plpgsql security definer as $$
declare
  max_chunks constant int := 128;
  on_duty boolean := p8_core.take_duty(p8_core.run_of((p8_core.hold_lease(_lease)).run_id));
  model json := p8_core.default_model('embedding');
begin
  return (
    select json_build_object(
      'model', model, 'records', json_build_object('fingerprint', p8_core.model_fingerprint(model)),
      'chunks', coalesce(json_object_agg(id, meaning), '{}'), 'full', count(*) = max_chunks
    )
    from (select * from p8_core.unembedded_topics where on_duty limit max_chunks) batch
  );
end $$;

create or replace function p8_core.store_topic_batch(_lease text, _records jsonb, _vectors jsonb, _refusals jsonb)
returns boolean
language plpgsql security definer as $$
declare
  open p8_core.open_steps := p8_core.hold_lease(_lease);
begin
  -- Waits for an apply that is under way, which may be changing the model.
  perform from p8_core.catalogue for share;
  insert into p8_core.topic_vectors
  select key::uuid, _records ->> 'fingerprint', binary_quantize(embedding), embedding
  from jsonb_object_keys(_vectors || _refusals) as key, lateral (select (_vectors ->> key)::vector offset 0) as given (embedding)
  where _records ->> 'fingerprint' = (select p8_core.model_fingerprint(p8_core.default_model('embedding')))
  on conflict do nothing;
  if found then
    perform p8_core.note_progress(open);
  end if;
  return p8_core.end_duty(p8_core.run_of(open.run_id), 'select from p8_core.unembedded_topics');
end $$;

grant execute on function p8_core.take_topic_batch, p8_core.store_topic_batch to p8_runner;
