-- Takes edges made by hand, and locks them in the order that p8.save_edges does, so that two writers cannot deadlock.
create or replace function p8_core.remove_edges(_edges p8_core.edges[]) returns integer
language plpgsql as $$
declare
  edge p8_core.edges;
  deleted integer := 0;
begin
  for edge in select * from unnest(_edges) order by owner_id, from_key, to_key, p8_core.fold(relation) loop
    delete from p8_core.edges
    where (from_key, to_key, relation, owner_id) = (edge.from_key, edge.to_key, edge.relation, edge.owner_id) and record_id is null;
    deleted := deleted + found::int;
  end loop;
  return deleted;
end $$;

-- Deletes the caller's own, or for an admin anyone's in the tenant. An edge that a record makes goes with its property.
create or replace function p8.delete_edges(edges jsonb) returns integer
language plpgsql security definer
set enable_seqscan = off set enable_bitmapscan = off set jit = off
as $$
declare
  caller p8_core.identity := p8_core.require('data.write');
begin
  return p8_core.remove_edges(array(
    select e from p8_core.edges e, p8_core.given_edges(caller.tenant_id, edges) given
    where (e.from_key, e.to_key) = (given.from_key, given.to_key) and e.record_id is null
      and p8_core.fold(e.relation) = p8_core.fold(given.relation)
      and p8_core.reaches(e.tenant_id, e.owner_id, false, caller.tenant_id, caller.user_id, 'tenant.write' = any (caller.permissions))
  ));
end $$;

create or replace function p8_core.delete_edge(_edge jsonb) returns void
language plpgsql as $$
begin
  if p8.delete_edges(_edge) = 0 then
    perform p8_core.refuse(404, 'you have made no such edge; one that a record makes goes when you change that record');
  end if;
end $$;

grant execute on function p8.delete_edges to p8_caller;
grant execute on function p8_core.delete_edge to p8_api;

-- A deleted record takes along the edges that its owner made at its name, unless the owner still sees a record of that
-- name. Colleagues' edges stay, and wait for the name as they would have before it came. `is true` leaves the
-- planner only the index that starts with to_key.
create or replace function p8_core.drop_loose_edges() returns trigger
language plpgsql
set enable_seqscan = off set enable_bitmapscan = off set jit = off
as $$
declare
  owner record;
  previous text;
  reader p8_core.reader;
begin
  for owner in
    select owner_id as id, array_agg(distinct name_key) as keys
    from gone
    where exists (
      select from p8_core.edges e where e.from_key = gone.name_key and e.owner_id = gone.owner_id and e.record_id is null
      union all
      select from p8_core.edges e where e.to_key = gone.name_key and (e.owner_id = gone.owner_id and e.record_id is null) is true
    )
    group by owner_id
    order by owner_id
  loop
    previous := p8_core.seal(owner.id);
    reader := p8_core.reader(false);
    perform p8_core.unseal(previous);

    perform p8_core.remove_edges(array(
      select edge from unnest(owner.keys) as lost, lateral (
        select e from p8_core.edges e where from_key = lost and owner_id = owner.id and record_id is null
        union all
        select e from p8_core.edges e where to_key = lost and (owner_id = owner.id and record_id is null) is true
        offset 0
      ) as loose (edge)
      where not exists (select from p8_core.nodes_at(reader, lost) offset 0)
    ));
  end loop;
  return null;
end $$;

create or replace trigger drop_loose_edges after delete on p8_core.nodes
referencing old table as gone for each statement execute function p8_core.drop_loose_edges();
