-- How much of the budget it would take to go on from these names, or just over all of it.
create or replace function p8_core.frontier_cost(_walk p8_core.walk, _keys bigint[]) returns int
language plpgsql stable as $$
declare
  reader p8_core.reader := _walk.reader;
begin
  return (
    select count(*) from (
      select from (
        select followed from unnest(_keys) as key, p8_core.edges_at(reader, _walk.relation, key) limit _walk.scans_left
      ) scanned
      where followed
      limit _walk.edges_left + 1
    ) counted
  );
end $$;

-- Leads each route back to where one side began, at its front (0) or its back (-1). There are no dead ends, so the
-- limit can be applied at every hop, and a lattice with billions of routes costs no more than the few that are kept.
create or replace function p8_core.trace_back(_routes jsonb[], _side p8_core.search_side, _end int, _limit int) returns jsonb[]
language plpgsql stable as $$
declare
  parents jsonb := (
    select jsonb_object_agg(target, sources)
    from (select target, jsonb_agg(distinct source) as sources from unnest(_side.hops) group by target) grouped
  );
begin
  for level in 1.._side.depth loop
    _routes := array(
      select jsonb_insert(route, array[_end::text], parent, insert_after => _end < 0)
      from unnest(_routes) as route, jsonb_array_elements(parents -> (route ->> _end)) as parent
      limit _limit
    );
  end loop;
  return _routes;
end $$;

-- The shortest routes from any of one set of names to any of another. It searches from both ends, always on the side
-- that has fewer edges to read, so a hub is reached without being read.
create or replace function p8_core.shortest_routes(
  inout walk p8_core.walk, _from bigint[], _to bigint[], _depth int, _limit int, out routes jsonb[], out hops p8_core.hop[]
)
language plpgsql stable as $$
declare
  sides p8_core.search_side[] := array[(_from, _from, null, 0, '{}'), (_to, _to, null, 0, '{}')]::p8_core.search_side[];
  near int;
  side p8_core.search_side;
  taken record;
begin
  routes := '{}';
  for level in 1.._depth loop
    exit when routes <> '{}' or walk.cut;
    for n in 1..2 loop
      sides[n].cost := coalesce(sides[n].cost, p8_core.frontier_cost(walk, sides[n].frontier));
    end loop;
    near := case when sides[1].cost <= sides[2].cost then 1 else 2 end;
    side := sides[near];

    taken := p8_core.take_hops(walk, side.frontier, walk.edges_left);
    walk := taken.walk;
    hops := array(select hop from unnest(taken.hops) as hop where target not in (select unnest(side.seen)));
    exit when hops = '{}';

    side.frontier := array(select target from unnest(hops) group by target order by min(label collate "C"), target);
    sides[near] := (side.seen || side.frontier, side.frontier, null, side.depth + 1, side.hops || hops);
    routes := array(
      select jsonb_build_array(key) from unnest(side.frontier) as key
      where (key in (select unnest(sides[3 - near].frontier))) is true
      limit _limit
    );
  end loop;

  if routes <> '{}' then
    routes := p8_core.trace_back(p8_core.trace_back(routes, sides[1], 0, _limit), sides[2], -1, _limit);
  end if;
  hops := sides[1].hops || sides[2].hops;
end $$;

-- Grows a tree from the first name, each time by a shortest route to the nearest name that is left (Takahashi and
-- Matsuyama), which takes under twice the fewest hops. When none is in reach, the next name starts a tree of its own.
create or replace function p8_core.joining_routes(
  inout walk p8_core.walk, _keys bigint[], _depth int, out routes jsonb[], out hops p8_core.hop[], out roots bigint[]
)
language plpgsql stable as $$
declare
  tree bigint[] := _keys[:1];
  waiting bigint[] := _keys[2:];
  search record;
begin
  routes := '{}';
  roots := tree;
  while waiting <> '{}' loop
    search := p8_core.shortest_routes(walk, tree, waiting, _depth, 1);
    walk := search.walk;
    if search.routes = '{}' then
      tree := waiting[:1];
      roots := roots || tree;
    else
      tree := tree || array(select key::bigint from jsonb_array_elements(search.routes[1] - 0) as key);
      routes := routes || search.routes;
      hops := hops || search.hops;
    end if;
    waiting := array(select key from unnest(waiting) as key where key <> all (tree));
  end loop;
end $$;
