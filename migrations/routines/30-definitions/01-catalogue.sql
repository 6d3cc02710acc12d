-- What an apply checks its links against.
create or replace function p8_core.read_catalogue() returns json
language plpgsql stable security definer as $$
begin
  perform p8_core.require('definitions.write');
  return json_build_object(
    'revision', (select revision from p8_core.catalogue),
    'entries', array(
      select json_build_object('kind', kind, 'name', name, 'offers', offers, 'uses', uses)
      from p8_core.definitions
      order by kind, name
    ),
    'default_models', array(
      select v.document
      from p8_core.definitions d
      join p8_core.definition_versions v on v.id = d.version_id
      where d.kind = 'model' and 'default' = any (d.offers)
    ),
    'tools', array(select json_build_object('server', server, 'name', name, 'operation', operation) from p8_core.tools),
    'roles', array(select name from p8_core.roles),
    'tables', array(
      select c.relnamespace::regnamespace || '.' || c.relname
      from p8_core.user_tables t
      join pg_class c on c.oid = t.relation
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
