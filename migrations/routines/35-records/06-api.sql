create or replace function p8_core.save_records(_entity text, _records jsonb) returns integer
language sql
return p8.save_records(_entity, _records);

-- Oldest first. A page ends early rather than outgrow a Lambda reply.
create or replace function p8_core.list_records(_entity text, _limit int, _max_bytes int, _after uuid default null)
returns json
language plpgsql stable as $$
declare
  entity p8.entities := p8.entity(_entity);
  fetched record;
  items json[] := '{}';
  bytes int := 0;
begin
  perform p8_core.require('data.read');
  for fetched in execute format(
    'select id, tenant_id, owner_id, created_at, updated_at, %s from entities.%I
     where $1 is null or id > $1 order by id limit $2',
    (select string_agg(quote_ident(property ->> 'name'), ', ') from jsonb_array_elements(entity.columns) property),
    entity.table_name
  ) using _after, _limit + 1
  loop
    items := array_append(items, to_json(fetched));
    bytes := bytes + octet_length(items[cardinality(items)]::text);
    if cardinality(items) > _limit or bytes > _max_bytes and cardinality(items) > 1 then
      return json_build_object('items', trim_array(items, 1), 'next', items[cardinality(items) - 1] -> 'id');
    end if;
  end loop;
  return json_build_object('items', items, 'next', null);
end $$;

create or replace function p8_core.delete_record(_entity text, _id uuid) returns void
language plpgsql as $$
declare
  entity p8.entities := p8.entity(_entity);
  seen boolean;
  deleted boolean;
begin
  perform p8_core.require('data.write');
  execute format(
    'with gone as (delete from entities.%1$I where id = $1 returning id)
     select exists (select from entities.%1$I where id = $1), exists (select from gone)',
    entity.table_name
  ) into seen, deleted using _id;
  if not seen then
    perform p8_core.refuse(404, format('there is no %s record %s', entity.name, _id));
  elsif not deleted then
    perform p8_core.refuse(403, 'a colleague owns this record; only its owner or an admin may delete it');
  end if;
end $$;

grant execute on function p8_core.save_records, p8_core.list_records, p8_core.delete_record to p8_api;
