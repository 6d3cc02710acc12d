-- A column that holds values may only widen, from integer to number.
create or replace function p8_core.change_columns(_old p8_core.entities, _new p8_core.entities) returns void
language plpgsql as $$
declare
  change record;
begin
  for change in
    select name, before.type as old_type, after.type as new_type
    from jsonb_to_recordset(_old.columns) as before (name text, type text)
    full join rows from (jsonb_to_recordset(_new.columns) as (name text, type text)) with ordinality after using (name)
    where before.type is distinct from after.type
    order by after.ordinality
  loop
    if change.old_type is null then
      execute format('alter table entities.%I add %I %s', _new.table_name, change.name, change.new_type);
    elsif change.old_type = 'bigint' and change.new_type = 'numeric' then
      execute format('alter table entities.%I alter %I type numeric', _new.table_name, change.name);
    elsif p8_core.holds_values(_old, change.name) then
      raise sqlstate 'P8409' using column = change.name, message = format(
        '%s would lose the values that records have for "%s"; keep it as it is, and add a property with another name',
        coalesce('changing ' || change.old_type || ' to ' || change.new_type, 'removing it'), change.name
      );
    elsif change.new_type is null then
      execute format('alter table entities.%I drop %I', _new.table_name, change.name);
    else
      execute format('alter table entities.%I alter %I type %s using null', _new.table_name, change.name, change.new_type);
    end if;
  end loop;
exception when dependent_objects_still_exist or feature_not_supported then
  perform p8_core.refuse(409, sqlerrm);
end $$;

-- Brings an agent's table in line with its definition. It takes no lock on a table that needs no change.
create or replace function p8_core.store_entity(_name text, _entity jsonb) returns void
language plpgsql as $$
declare
  before p8_core.entities := (select entity from p8_core.entities entity where name = _name);
  after p8_core.entities := jsonb_populate_record(null::p8_core.entities, _entity);
  key_changes boolean := p8_core.key_expression(before) is distinct from p8_core.key_expression(after)
    or array(select p8_core.key_columns(before)) <> array(select p8_core.key_columns(after));
begin
  if _entity is null then
    perform p8_core.drop_entity(_name, false);
    return;
  elsif before.name is null then
    perform p8_core.create_entity_table(after);
  elsif key_changes then
    perform p8_core.drop_key(before);
  end if;

  perform p8_core.change_columns(before, after);
  if key_changes then
    perform p8_core.add_key(after);
  end if;
  if (before.shared, before.roles) is distinct from (after.shared, after.roles) then
    perform p8_core.protect_entity(after);
  end if;

  after.id := coalesce(before.id, nextval('p8_core.entities_id_seq'));
  if before is distinct from after then
    insert into p8_core.entities select after.*
    on conflict (name) do update set (columns, key, shared, roles, description, functions, edges, embeds) = (
      after.columns, after.key, after.shared, after.roles, after.description, after.functions, after.edges, after.embeds
    );
  end if;
  if (before.columns, before.key) is distinct from (after.columns, after.key) then
    perform p8_core.write_select_records();
  end if;
  -- Columns come and go empty, so only these change what the index holds.
  if (before.key, before.edges) <> (after.key, after.edges) then
    perform p8_core.reindex(after);
  end if;
end $$;
