-- Versions stay, so runs that have started can finish. Gives {again: true} while a table is in use.
create or replace function p8_core.delete_definition(_kind text, _name text, _drop_records boolean, _drop_schedules boolean)
returns json
language plpgsql security definer
set lock_timeout = '500ms'
as $$
declare
  served_as text[];
  users text;
begin
  perform p8_core.require('definitions.write');
  update p8_core.catalogue set revision = revision + 1;

  served_as := array(
    select sort from unnest('{chat, embedding}'::text[]) sort
    where _kind = 'model' and p8_core.default_model(sort) ->> 'name' = _name
  );
  delete from p8_core.definitions where (kind, name) = (_kind, _name);
  if not found then
    perform p8_core.refuse(404, format('there is no %s "%s"', _kind, _name));
  end if;

  select string_agg(distinct format('%s "%s"', d.kind, d.name), ', ') into users
  from p8_core.definitions d, jsonb_to_recordset(d.uses) as used (kind text, name text, "as" text)
  where used.kind = _kind and (used.name = _name or used.name is null and used.as = any (served_as));
  if users is not null then
    perform p8_core.refuse(409, format('%s "%s" is used by %s; change or delete those first', _kind, _name, users));
  end if;

  if _kind = 'toolserver' then
    delete from p8_core.tools where server = _name;
  elsif _kind = 'agent' then
    perform p8_core.drop_entity(_name, _drop_records);
    perform p8_core.define_general_agent();
  elsif _kind = 'workflow' then
    perform p8_core.release_workflow(_name, _drop_schedules);
  end if;
  perform p8_core.sync_embeddings(), p8_core.sync_topics();
  return '{}';
exception when lock_not_available or deadlock_detected then
  return '{"again": true}';
end $$;

grant execute on function p8_core.delete_definition to p8_api;
