drop policy if exists p8_read on p8_core.entities;
create policy p8_read on p8_core.entities for select to p8_caller
using (p8_core.may_use(roles) and p8_core.within((select p8_core.caller()), name));

create or replace view p8.entities with (security_invoker) as
select name, table_name, columns, key, shared from p8_core.entities;

grant select on p8_core.entities, p8.entities to p8_caller;

-- By its agent's name or its table's. Steps reach this and p8.save_records, so neither can name p8_core.
create or replace function p8.entity(entity text) returns p8.entities
language plpgsql stable as $$
declare
  known p8.entities;
begin
  select * into known from p8.entities e where entity in (e.name, e.table_name);
  if not found then
    raise sqlstate 'P8404' using message = format('there is no entity "%s"; an agent with properties has one', entity);
  end if;
  return known;
end $$;

grant execute on function p8.entity to p8_caller;

create or replace function p8_core.record_schema(_entity text) returns json
language plpgsql stable as $$
declare
  entity p8.entities := p8.entity(_entity);
begin
  perform p8_core.require('data.write');
  return (
    select v.compiled -> 'schema'
    from p8_core.definitions d
    join p8_core.definition_versions v on v.id = d.version_id
    where (d.kind, d.name) = ('agent', entity.name)
  );
end $$;

grant execute on function p8_core.record_schema to p8_api;
