-- What an apply checks its links against. `_workflows` are those that its schedules name. A caller who may apply only
-- schedules is shown only the workflows that they may start.
create or replace function p8_core.read_catalogue(_workflows jsonb default '[]') returns json
language plpgsql stable security definer as $$
declare
  whole boolean := p8.can('definitions.write');
begin
  if not whole then
    perform p8_core.require('data.write');
  end if;
  return json_build_object(
    'revision', (select revision from p8_core.catalogue),
    'schedules_only', not whole,
    'entries', array(
      select json_build_object('kind', kind, 'name', name, 'offers', offers, 'uses', case when whole then uses else '[]' end)
      from p8_core.definitions
      where whole or kind = 'workflow' and p8_core.may_use(roles)
      order by kind, name
    ),
    'workflows', array(
      select json_build_object('name', d.name, 'roles', d.roles, 'input', v.compiled -> 'input_schema')
      from p8_core.definitions d
      join p8_core.definition_versions v on v.id = d.version_id
      where d.kind = 'workflow' and _workflows ? d.name and p8_core.may_use(d.roles)
    ),
    'default_models', array(
      select v.document
      from p8_core.definitions d
      join p8_core.definition_versions v on v.id = d.version_id
      where whole and d.kind = 'model' and 'default' = any (d.offers)
    ),
    'tools', array(
      select json_build_object('server', server, 'name', name, 'operation', operation) from p8_core.tools where whole
    ),
    'roles', array(select name from p8_core.roles),
    'tables', array(
      select c.relnamespace::regnamespace || '.' || c.relname
      from p8_core.user_tables t
      join pg_class c on c.oid = t.relation
      where whole
    )
  );
end $$;

grant execute on function p8_core.read_catalogue to p8_api;

-- The CompiledModel that serves as `chat` or `embedding` where none is named: the one that says so, or the only one.
create or replace function p8_core.default_model(_sort text) returns json
language sql stable as $$
  select v.compiled
  from (
    select version_id, offers, count(*) over () as candidates
    from p8_core.definitions
    where kind = 'model' and _sort = any (offers)
  ) model
  join p8_core.definition_versions v on v.id = model.version_id
  where 'default' = any (model.offers) or model.candidates = 1
$$;
