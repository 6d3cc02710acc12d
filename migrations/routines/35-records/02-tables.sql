create or replace function p8_core.touch_record() returns trigger
language plpgsql as $$
begin
  new.updated_at := now();
  return new;
end $$;

create or replace function p8_core.create_entity_table(_entity p8_core.entities) returns void
language plpgsql as $$
begin
  execute format(
    'create table entities.%1$I (
       id uuid default uuidv7() constraint %2$I primary key,
       tenant_id uuid not null default p8_core.claimed_id(2),
       owner_id uuid not null default p8_core.claimed_id(1),
       created_at timestamptz not null default now(),
       updated_at timestamptz not null default now()
     );
     create index %3$I on entities.%1$I (tenant_id, id);
     create trigger touch before update on entities.%1$I for each row execute function p8_core.touch_record()',
    _entity.table_name, p8_core.index_name(_entity, 'id'), p8_core.index_name(_entity, 'tenant_id')
  );
  perform p8_core.add_index_triggers(_entity);
exception when duplicate_table or duplicate_object then
  perform p8_core.refuse(409, format('entities.%s exists already, and no agent made it', _entity.table_name));
end $$;

create or replace function p8_core.protect_entity(_entity p8_core.entities) returns void
language plpgsql as $$
declare
  relation regclass := format('entities.%I', _entity.table_name);
begin
  call p8_core.protect(relation, _entity.shared::text, _writable => true, _entity => _entity.name);
  if _entity.roles is not null then
    execute format(
      'create policy p8_roles on %s as restrictive to p8_caller using ((select p8_core.may_use(%L)))',
      relation, _entity.roles
    );
  end if;
end $$;

-- The rule may have changed with the routines.
select p8_core.protect_entity(entity) from p8_core.entities entity;

-- Takes the lock that the DDL to follow needs, so that the answer stays true.
create or replace function p8_core.holds_values(_entity p8_core.entities, _column text) returns boolean
language plpgsql as $$
declare
  holds boolean;
begin
  execute format('lock table entities.%I', _entity.table_name);
  execute format('select exists (select from entities.%I where %I is not null)', _entity.table_name, _column) into holds;
  return holds;
end $$;

create or replace function p8_core.drop_entity(_name text, _drop_records boolean) returns void
language plpgsql as $$
declare
  entity p8_core.entities;
begin
  delete from p8_core.entities where name = _name returning * into entity;
  if not found then
    return;
  elsif not _drop_records and p8_core.holds_values(entity, 'id') then
    perform p8_core.refuse(409, format(
      'this would lose the records in entities.%s; to drop them, delete the agent with ?drop_records=true', entity.table_name
    ));
  end if;
  execute format('drop table entities.%I', entity.table_name);
  perform p8_core.clear_index(entity.id), p8_core.write_select_records();
exception when dependent_objects_still_exist then
  perform p8_core.refuse(409, sqlerrm);
end $$;
