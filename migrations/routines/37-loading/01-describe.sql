-- What a reader of files needs. Unlike the agent's definition, it holds no prompt and no tools.
create or replace function p8_core.describe_entity(_entity text) returns json
language sql stable as $$
  select json_build_object('name', name, 'schema', p8_core.record_schema(name), 'columns', columns, 'key', key)
  from p8.entity(_entity)
$$;

grant execute on function p8_core.describe_entity to p8_api;
