-- Marks the next page of the records that were there before their model or their `x-embed`. It never waits for a
-- writer: it stops short of a record that is being changed, and says whether it got anywhere.
create or replace function p8_core.sweep_records(_embedded p8_core.embedded_entities) returns boolean
language plpgsql as $$
declare
  page_size constant int := 1000;
  page uuid[];
  locked uuid[];
  reached int;
begin
  execute format('select array(select id from entities.%I where id > $1 order by id limit $2)', _embedded.table_name)
  into page using _embedded.swept_to, page_size;
  execute format('select array(select id from entities.%I where id = any ($1) for share skip locked)', _embedded.table_name)
  into locked using page;
  select coalesce(min(n) - 1, cardinality(page)) into reached from unnest(page) with ordinality as listed (id, n) where id <> all (locked);

  execute p8_core.marking(_embedded, format('entities.%I r where r.id = any ($1)', _embedded.table_name)) using page[:reached];
  update p8_core.embedded_entities
  set swept_to = case when reached < cardinality(page) or reached = page_size then coalesce(page[reached], swept_to) end
  where (space_id, entity_id) = (_embedded.space_id, _embedded.entity_id);
  return reached > 0;
end $$;

-- For the tick: one bounded batch of sweeping, and another try at refused texts. Says whether there may be more.
create or replace function p8_core.tend_embeddings() returns boolean
language plpgsql security definer as $$
declare
  moment timestamptz := p8_core.now();
  embedded p8_core.embedded_entities;
  more boolean;
begin
  perform p8_core.relay_myself();
  with again as (
    update p8_core.pending_records set is_cut = false, error = null, retry_at = null
    where ctid = any (array(select ctid from p8_core.pending_records where retry_at <= moment limit 1000 for update skip locked))
    returning space_id, tenant_id, owner_id
  )
  select count(p8_core.wake_embedder(space_id, tenant_id, owner_id)) > 0 into more from (select distinct * from again) owners;

  for embedded in select * from p8_core.embedded_entities where swept_to is not null for update skip locked loop
    more := p8_core.sweep_records(embedded) or more;
  end loop;
  return more;
end $$;

grant execute on function p8_core.tend_embeddings to p8_tick;
