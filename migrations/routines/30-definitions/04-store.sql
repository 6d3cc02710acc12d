-- Stores all of the definitions or none. The reply is one of:
--   {items, warnings}  they were stored, or would be
--   {refused}          one would lose records
--   {again: true}      the catalogue has moved on from `_revision`, or a table is in use
-- DDL that waits for a lock holds up every reader behind it, hence the short timeout.
create or replace function p8_core.store_definitions(_definitions json, _revision int, _dry_run boolean) returns json
language plpgsql security definer
set lock_timeout = '500ms'
as $$
declare
  definitions p8_core.compiled_definition[];
  definition p8_core.compiled_definition;
  typed jsonb;
  items json[] := '{}';
  warnings json[] := '{}';
  property text;
begin
  definitions := array(select d from json_populate_recordset(null::p8_core.compiled_definition, _definitions) d);
  perform p8_core.require(case when bool_and(kind = 'schedule') then 'data.write' else 'definitions.write' end)
  from unnest(definitions);
  perform from p8_core.catalogue where revision = _revision for update;
  if not found then
    return '{"again": true}';
  end if;

  -- Tables come first, so that statements can be typed against them.
  foreach definition in array definitions loop
    if definition.kind = 'agent' then
      perform p8_core.store_entity(definition.name, definition.entity);
    end if;
  end loop;

  foreach definition in array definitions loop
    typed := p8_core.type_steps(definition.steps);
    definition.steps := typed -> 'steps';
    items := array_append(items, case definition.kind
      when 'schedule' then p8_core.store_schedule(definition) else p8_core.store_version(definition)
    end);
    warnings := array_append(warnings, (typed -> 'warnings')::json);
  end loop;

  perform p8_core.sync_embeddings() where exists (select from unnest(definitions) where kind in ('agent', 'model'));
  perform p8_core.sync_topics() where exists (select from unnest(definitions) where kind in ('agent', 'model', 'skill', 'toolserver'));
  if _dry_run then
    raise sqlstate 'P8200';
  end if;
  update p8_core.catalogue set revision = revision + 1
  where exists (select from unnest(items) item where (item ->> 'changed')::boolean and item ->> 'kind' <> 'schedule');
  return json_build_object('items', items, 'warnings', warnings);
exception
  when sqlstate 'P8200' then
    return json_build_object('items', items, 'warnings', warnings);
  when sqlstate 'P8409' then
    get stacked diagnostics property = column_name;
    return json_build_object('refused', json_build_object('agent', definition.name, 'property', property, 'message', sqlerrm));
  when lock_not_available or deadlock_detected then
    return '{"again": true}';
end $$;

grant execute on function p8_core.store_definitions to p8_api;
