create or replace function p8_core.list_entities() returns trigger
language plpgsql as $$
begin
  update p8_core.entity_list set (ids, shared_ids, names, restricted) = (
    select coalesce(array_agg(id), '{}'), coalesce(array_agg(id) filter (where shared), '{}'),
      coalesce(array_agg(name), '{}'), count(roles) > 0
    from p8_core.entities
  );
  return null;
end $$;

create or replace trigger list_entities after insert or update or delete on p8_core.entities
for each statement execute function p8_core.list_entities();

-- Checks the seal once. A search calls this first, and puts p8_core.sees on every row that it touches as the owner.
-- For policies, `_required => false` gives a reader who sees nothing in place of a refusal.
create or replace function p8_core.reader(_required boolean default true) returns p8_core.reader
language plpgsql stable security definer parallel restricted as $$
declare
  fields text[] := string_to_array(p8_core.checked_identity(), E'\t');
  permissions text[] := string_to_array(fields[3], ',');
  list p8_core.entity_list;
  caller p8_core.identity;
  reader p8_core.reader;
begin
  if 'data.read' = any (permissions) then
    select * into list from p8_core.entity_list;
    if list.restricted or fields[6] <> '' then
      caller := p8_core.caller();
      select coalesce(array_agg(id), '{}'), array_agg(name) into list.ids, list.names
      from p8_core.entities
      where (roles is null or p8_core.may_use(roles)) and p8_core.within(caller, name);
    end if;
    reader := (fields[2]::uuid, fields[1]::uuid, 'tenant.read' = any (permissions), list.ids, list.shared_ids, list.names);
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

-- The graph's vertices are names, held as their keys. A name is there for a reader who sees a record of it.
create or replace function p8_core.nodes_at(_reader p8_core.reader, _key bigint) returns setof p8_core.nodes
language sql stable as $$
  select * from p8_core.nodes where name_key = _key and p8_core.sees(_reader, entity_id, tenant_id, owner_id)
$$;
