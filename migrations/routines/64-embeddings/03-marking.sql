select p8_core.define_builtin('embed_records', 'embed', '{"records": true}', 120);

create or replace function p8_core.wake_embedder(_space_id int, _tenant_id uuid, _owner_id uuid) returns void
language sql as $$
  select p8_core.wake('embed_records', _tenant_id, _owner_id, jsonb_build_object('space', _space_id))
$$;

-- The statement that marks the records `_source r` as pending, and wakes a run for each of their owners. It is text
-- because only a trigger function itself can read its transition tables.
create or replace function p8_core.marking(_embedded p8_core.embedded_entities, _source text) returns text
language sql stable
return format(
  'with marked as (
     insert into p8_core.pending_records (space_id, entity_id, record_id, tenant_id, owner_id, marked_at, bytes)
     select %1$s, %2$s, r.id, r.tenant_id, r.owner_id, p8_core.now(), octet_length(array_to_string(%3$s, '''')) from %4$s
     on conflict (space_id, entity_id, record_id) do update
     set (tenant_id, owner_id, marked_at, bytes, is_cut, error, retry_at)
       = (excluded.tenant_id, excluded.owner_id, excluded.marked_at, excluded.bytes, false, null, null)
     returning tenant_id, owner_id
   )
   select p8_core.wake_embedder(%1$s, tenant_id, owner_id) from marked group by tenant_id, owner_id',
  _embedded.space_id, _embedded.entity_id, p8_core.embedded_texts(_embedded, 'r'), _source
);

-- Null ids stand for all of the entity's records. The first delete waits for a batch that is being stored, so that the
-- others see its chunks and vectors.
create or replace function p8_core.forget_vectors(_embedded p8_core.embedded_entities, _record_ids uuid[]) returns void
language plpgsql as $$
declare
  chosen constant text := 'entity_id = $1 and ($2 is null or record_id = any ($2))';
  pending text;
begin
  foreach pending in array '{pending_records, pending_chunks}'::text[] loop
    execute format('delete from p8_core.%s where space_id = $3 and %s', pending, chosen)
    using _embedded.entity_id, _record_ids, _embedded.space_id;
  end loop;
  execute format('delete from %s where %s', p8_core.vector_table(_embedded.space_id), chosen) using _embedded.entity_id, _record_ids;
end $$;

-- Runs once a statement on an entity's table, for each space. Its settings are its argument, which is current under
-- any snapshot.
create or replace function p8_core.keep_vectors() returns trigger
language plpgsql security definer as $$
declare
  embedded p8_core.embedded_entities := tg_argv[0]::p8_core.embedded_entities;
  texts text := p8_core.embedded_texts(embedded, 'r');
  ids uuid[];
begin
  case tg_op
    when 'INSERT' then
      execute p8_core.marking(embedded, format('new_rows r where array_to_string(%s, '''') <> ''''', texts));
    when 'TRUNCATE' then
      perform p8_core.forget_vectors(embedded, null);
    when 'DELETE' then
      -- The table is asked too, since one statement can delete an id and insert it again.
      execute format('select array_agg(id) from (select id from old_rows except select id from entities.%I where id in (select id from old_rows)) gone', tg_table_name) into ids;
    when 'UPDATE' then
      ids := nullif(array(select id from old_rows except select id from new_rows), '{}');
  end case;
  if ids is not null then
    perform p8_core.forget_vectors(embedded, ids);
  end if;
  if tg_op <> 'UPDATE' then
    return null;
  end if;

  execute format(
    'select array_agg(id) from (
       select id, tenant_id, owner_id, %1$s from new_rows r except select id, tenant_id, owner_id, %1$s from old_rows r
     ) changed', texts
  ) into ids;
  if ids is not null then
    execute p8_core.marking(embedded, 'new_rows r where r.id = any ($1)') using ids;
    execute format(
      'update %s v set (tenant_id, owner_id) = (r.tenant_id, r.owner_id) from entities.%I r
       where v.entity_id = $1 and v.record_id = any ($2) and r.id = v.record_id and (v.tenant_id, v.owner_id) <> (r.tenant_id, r.owner_id)',
      p8_core.vector_table(embedded.space_id), tg_table_name
    ) using embedded.entity_id, ids;
    -- At once, so that no search finds a record by text that it no longer has.
    perform p8_core.fill_vectors(embedded, ids);
  end if;
  return null;
end $$;

-- Making a trigger waits for those who are writing, so each record is seen either by it or by the sweep.
create or replace function p8_core.add_vector_triggers(_embedded p8_core.embedded_entities) returns void
language plpgsql as $$
begin
  execute format(
    'create or replace trigger embed_%1$s_insert after insert on entities.%2$I referencing new table as new_rows %3$s;
     create or replace trigger embed_%1$s_update after update on entities.%2$I referencing old table as old_rows new table as new_rows %3$s;
     create or replace trigger embed_%1$s_delete after delete on entities.%2$I referencing old table as old_rows %3$s;
     create or replace trigger embed_%1$s_truncate after truncate on entities.%2$I %3$s',
    _embedded.space_id, _embedded.table_name, format('for each statement execute function p8_core.keep_vectors(%L)', _embedded)
  );
end $$;

create or replace function p8_core.drop_vector_triggers(_embedded p8_core.embedded_entities) returns void
language plpgsql as $$
declare
  event text;
begin
  foreach event in array '{insert, update, delete, truncate}'::text[] loop
    execute format('drop trigger if exists embed_%s_%s on entities.%I', _embedded.space_id, event, _embedded.table_name);
  end loop;
end $$;
