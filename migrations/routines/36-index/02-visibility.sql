-- Checks the seal once. A search calls this first, and puts p8_core.sees on every row that it touches as the owner.
-- For policies, `_required => false` gives a reader who sees nothing in place of a refusal.
create or replace function p8_core.reader(_required boolean default true) returns p8_core.reader
language plpgsql stable security definer parallel restricted as $$
declare
  caller p8_core.identity := p8_core.caller();
  reader p8_core.reader;
begin
  if 'data.read' = any (caller.permissions) then
    select caller.tenant_id, caller.user_id, 'tenant.read' = any (caller.permissions),
      coalesce(array_agg(id), '{}'), coalesce(array_agg(id) filter (where shared), '{}')
    into reader
    from p8_core.entities
    where (roles is null or p8_core.may_use(roles)) and p8_core.within(caller, name);
  elsif _required then
    perform p8_core.require('data.read');
  end if;
  return reader;
end $$;

-- The one rule, for a row of the index. An edge that no record made has no entity, and says itself whether it is shared.
-- `is true` keeps a planner without statistics from walking a whole entity by its primary key.
create or replace function p8_core.sees(
  _reader p8_core.reader, _entity_id int, _tenant_id uuid, _owner_id uuid, _shared boolean default false
) returns boolean
language sql immutable parallel safe
return (_entity_id is null or (_entity_id = any ((_reader).entity_ids)) is true) and p8_core.reaches(
  _tenant_id, _owner_id, _shared or _entity_id = any ((_reader).shared_ids),
  (_reader).tenant_id, (_reader).user_id, (_reader).whole_tenant
);

drop policy if exists p8_read on p8_core.nodes;
create policy p8_read on p8_core.nodes for select to p8_caller
using (p8_core.sees((select p8_core.reader(false)), entity_id, tenant_id, owner_id));

drop policy if exists p8_read on p8_core.edges;
create policy p8_read on p8_core.edges for select to p8_caller
using (p8_core.sees((select p8_core.reader(false)), entity_id, tenant_id, owner_id, shared));

grant execute on function p8_core.reader, p8_core.sees to p8_caller;
grant select on p8_core.nodes, p8_core.edges to p8_caller;

-- By its agent's name or its table's, in any case. Null if the reader sees no such entity.
create or replace function p8_core.match_entity(_reader p8_core.reader, _name text) returns p8_core.entities
language plpgsql stable as $$
begin
  return (
    select e from p8_core.entities e
    where id = any (_reader.entity_ids) and lower(_name) in (lower(name), table_name, 'entities.' || table_name)
    order by name = _name desc
    limit 1
  );
end $$;

create or replace function p8_core.nearest_entities(_reader p8_core.reader, _name text) returns text
language sql stable
return nullif(array_to_string(array(
  select name from p8_core.entities where id = any ((_reader).entity_ids)
  order by similarity(name, left(_name, 100)) desc, name
  limit 20
), ', '), '');

create or replace function p8_core.find_entity(_reader p8_core.reader, _name text) returns p8_core.entities
language plpgsql stable as $$
declare
  entity p8_core.entities := p8_core.match_entity(_reader, _name);
begin
  if entity.id is null then
    perform p8_core.refuse(400, format('there is no entity "%s"; %s', left(_name, 100), coalesce(
      'write one of ' || p8_core.nearest_entities(_reader, _name), 'an agent with properties has one, and none is open to you'
    )));
  end if;
  return entity;
end $$;

-- The graph's vertices are names, held as their keys. A name is there for a reader who sees a record of it.
create or replace function p8_core.nodes_at(_reader p8_core.reader, _key bigint) returns setof p8_core.nodes
language sql stable as $$
  select * from p8_core.nodes where name_key = _key and p8_core.sees(_reader, entity_id, tenant_id, owner_id)
$$;
