-- The planner takes every array for ten rows, and would join two long ones by a nested loop. So the routines of this
-- folder look keys up in a jsonb object, or with NOT IN or `IN … IS TRUE`, which are hashed.

-- The budget is the edges that the reader can follow. Those that are hidden or of another TYPE count only towards the
-- second, larger bound, which has to be there for the time to have one.
create or replace function p8_core.begin_walk(_relation text, _budget int default 20000) returns p8_core.walk
language sql stable
return (p8_core.reader(), p8_core.fold(_relation), _budget, 100000, false)::p8_core.walk;

create or replace function p8_core.depth_limit(_depth int, _default int) returns int
language plpgsql as $$
begin
  if _depth not between 1 and 20 then
    perform p8_core.refuse(400, format('DEPTH %s is out of range; write a number from 1 to 20', _depth));
  end if;
  return coalesce(_depth, _default);
end $$;

-- Every edge at a name, in the order of the indexes, so that a walk that is cut short always reads the same ones.
create or replace function p8_core.edges_at(_reader p8_core.reader, _relation text, _key bigint)
returns table (target bigint, relation text, outgoing boolean, followed boolean)
language sql stable as $$
  select target, relation, outgoing, coalesce(
    target <> _key and p8_core.sees(_reader, entity_id, tenant_id, owner_id, shared)
      and (_relation is null or relation = _relation or p8_core.fold(relation) = _relation),
    false
  )
  from (
    (select to_key as target, true as outgoing, * from p8_core.edges where from_key = _key order by to_key)
    union all
    (select from_key, false, * from p8_core.edges where to_key = _key order by from_key)
  ) edge
$$;

-- The hops from these names to others that the reader sees, in the order of `_keys`, for as long as the budget lasts.
-- `_each` bounds the edges that one name may use.
create or replace function p8_core.take_hops(inout walk p8_core.walk, _keys bigint[], _each int, out hops p8_core.hop[])
language plpgsql stable as $$
declare
  reader p8_core.reader := walk.reader;
  edge record;
begin
  hops := '{}';
  for edge in
    select source, at_source.*
    from unnest(_keys) as source, lateral (
      select *, count(nullif(followed, false)) over (rows unbounded preceding) as nth
      from p8_core.edges_at(reader, walk.relation, source)
    ) at_source
    where nth <= _each + 1
  loop
    walk.scans_left := walk.scans_left - 1;
    walk.edges_left := walk.edges_left - edge.followed::int;
    if walk.scans_left < 0 or walk.edges_left < 0 then
      walk.cut := true;
      exit;
    elsif edge.nth > _each then
      walk.cut := true;
    elsif edge.followed then
      hops := array_append(hops, (edge.source, edge.target, edge.relation, edge.outgoing, null)::p8_core.hop);
    end if;
  end loop;

  hops := array(
    select (source, target, relation, outgoing, node.label)::p8_core.hop
    from unnest(hops), lateral (select left(name, 200) as label from p8_core.nodes_at(reader, target) limit 1) node
  );
end $$;

-- What a reply says about a walk: that it was cut short, or that it found nothing because its TYPE is unknown.
create or replace function p8_core.walk_notes(_walk p8_core.walk, _found_any boolean, _if_cut text) returns text[]
language plpgsql stable as $$
declare
  known text[];
begin
  if _walk.relation is not null and not _found_any then
    known := array(select r from p8_core.relations(_walk.reader) as r order by similarity(r, left(_walk.relation, 200)) desc, r);
    if not exists (select from unnest(known) as r where p8_core.fold(r) = _walk.relation) then
      return array[format(
        case when p8_core.within(p8_core.caller(), null) then 'There is no relation %s' else 'Nothing was reached by the relation %s' end
          || '; leave out TYPE%s.',
        to_json(left(_walk.relation, 200)),
        ', or write one of ' || nullif(array_to_string(known[:30], ', '), '')
      )];
    end if;
  end if;
  return case when _walk.cut then array['There are more edges than one query may read, so ' || _if_cut] else '{}' end;
end $$;
