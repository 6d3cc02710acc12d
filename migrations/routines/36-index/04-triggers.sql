create or replace function p8_core.clear_index(_entity_id int) returns void
language sql as $$
  delete from p8_core.edges where entity_id = _entity_id and record_id is not null;
  delete from p8_core.texts where entity_id = _entity_id;
  delete from p8_core.nodes where entity_id = _entity_id;
$$;

-- Runs once a statement on an entity's table. Tenant and owner come from the rows, whoever wrote them.
create or replace function p8_core.keep_index() returns trigger
language plpgsql security definer as $$
declare
  entity p8_core.entities := (select e from p8_core.entities e where table_name = tg_table_name);
  ids_gone boolean := tg_op = 'DELETE';
  written refcursor;
begin
  if tg_op = 'TRUNCATE' then
    perform p8_core.clear_index(entity.id);
  elsif tg_op = 'UPDATE' then
    ids_gone := exists (select id from old_rows except select id from new_rows);
  end if;

  -- The table is asked too, since one statement can delete an id and insert it again.
  if ids_gone then
    execute format(
      'with gone as (select id from old_rows where not exists (select from entities.%I kept where kept.id = old_rows.id)),
         edges as (delete from p8_core.edges using gone where entity_id = $1 and record_id = gone.id),
         texts as (delete from p8_core.texts using gone where entity_id = $1 and record_id = gone.id)
       delete from p8_core.nodes using gone where entity_id = $1 and record_id = gone.id',
      entity.table_name
    ) using entity.id;
  end if;

  if tg_op in ('INSERT', 'UPDATE') then
    open written no scroll for execute format('select to_jsonb(t.*), %s from new_rows t', p8_core.name_expression(entity));
    perform p8_core.index_records(entity, written);
  end if;
  return null;
end $$;

create or replace function p8_core.add_index_triggers(_entity p8_core.entities) returns void
language plpgsql as $$
begin
  execute format(
    'create trigger index_inserts after insert on entities.%1$I referencing new table as new_rows %2$s;
     create trigger index_updates after update on entities.%1$I referencing old table as old_rows new table as new_rows %2$s;
     create trigger index_deletes after delete on entities.%1$I referencing old table as old_rows %2$s;
     create trigger index_truncates after truncate on entities.%1$I %2$s',
    _entity.table_name, 'for each statement execute function p8_core.keep_index()'
  );
end $$;

-- Writers wait, so that none indexes a record by the settings that are being replaced.
create or replace function p8_core.reindex(_entity p8_core.entities) returns void
language plpgsql as $$
declare
  stored refcursor;
begin
  execute format('lock table entities.%I in share mode', _entity.table_name);
  open stored no scroll for execute format(
    'select to_jsonb(t.*), %s from entities.%I t', p8_core.name_expression(_entity), _entity.table_name
  );
  perform p8_core.index_records(_entity, stored);
end $$;
