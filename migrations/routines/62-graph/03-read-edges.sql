-- It shows what was stated, and not whether a record has the name at either end.
create or replace view p8.edges with (security_invoker) as
select from_name, relation, to_name, owner_id, entity.name as entity, record_id,
  case when coalesce(entity.shared, edge.shared) then 'tenant' else 'owner' end as visibility
from p8_core.edges edge
left join p8_core.entities entity on entity.id = edge.entity_id
where tenant_id = (select p8.tenant_id());

grant select on p8.edges to p8_caller;

-- The edges made by hand, by relation. A page ends early rather than outgrow a Lambda reply.
create or replace function p8_core.list_edges(_limit int, _max_bytes int, _after text default null, _name text default null)
returns json
language plpgsql stable
set plan_cache_mode = force_custom_plan
as $$
declare
  tenant uuid := (p8_core.require('data.read')).tenant_id;
  key bigint := p8_core.name_key(tenant, _name);
  after p8_core.edges;
begin
  begin
    after := jsonb_populate_record(after, convert_from(decode(_after, 'hex'), 'utf8')::jsonb);
  exception when data_exception then
    perform p8_core.refuse(400, 'after: must be the "next" of the page before');
  end;

  return (
    select p8_core.page(array_agg(item), array_agg(cursor), least(_limit, count(*) filter (where bytes <= _max_bytes))::int)
    from (
      select item, cursor, sum(octet_length(item::text)) over (rows unbounded preceding) as bytes
      from (
        select * from p8_core.edges
        where tenant_id = tenant and entity_id is null and (key is null or key in (from_key, to_key))
          and (_after is null or (relation, owner_id, shared, from_key, to_key)
            > (after.relation, after.owner_id, after.shared, after.from_key, after.to_key))
        order by relation, owner_id, shared, from_key, to_key
        limit _limit + 1
      ) page,
      json_build_object(
        'from', from_name, 'relation', relation, 'to', to_name,
        'visibility', case when shared then 'tenant' else 'owner' end, 'owner_id', owner_id
      ) as item,
      encode(convert_to(jsonb_build_object(
        'relation', relation, 'owner_id', owner_id, 'shared', shared, 'from_key', from_key, 'to_key', to_key
      )::text, 'utf8'), 'hex') as cursor
    ) sized
  );
end $$;

grant execute on function p8_core.list_edges to p8_api;

-- The relations that a reader can follow: those that entities declare, and those of edges made by hand. It reads one
-- edge for each relation and owner, up to a bound. A query that is held to some entities is told only of the first kind.
create or replace function p8_core.relations(_reader p8_core.reader) returns setof text
language sql stable as $$
  with recursive stated (relation, owner_id, shared) as (
    select '', _reader.user_id, false
    union all
    select following.* from stated, lateral (
      select e.relation, e.owner_id, e.shared from p8_core.edges e
      where e.tenant_id = _reader.tenant_id and e.entity_id is null
        and (e.relation, e.owner_id, e.shared) > (stated.relation, stated.owner_id, stated.shared)
      order by 1, 2, 3
      limit 1
    ) following
  )
  select relation from (table stated offset 1 limit 10000) stated
  where p8_core.sees(_reader, null, _reader.tenant_id, owner_id, shared) and (select p8_core.within(p8_core.caller(), null))
  union
  select edge ->> 'relation' from p8_core.entities, jsonb_array_elements(edges) as edge where id = any (_reader.entity_ids)
$$;
