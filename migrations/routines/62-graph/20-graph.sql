-- Breadth first, and no further than the rows asked for.
create or replace function p8.graph(name text, depth int default null, relation text default null, max_rows int default null)
returns json
language plpgsql stable security definer as $$
declare
  walk p8_core.walk := p8_core.begin_walk(relation);
  deepest int := p8_core.depth_limit(depth, 1);
  row_limit int := p8_core.row_limit(max_rows, 100);
  start record := p8_core.resolve_names(walk.reader, 'GRAPH', array[name], 1);
  frontier bigint[] := start.keys;
  -- The route to each name, under its key.
  routes jsonb := (select jsonb_object_agg(key, jsonb_build_array(key)) from unnest(frontier) as key);
  reached bigint[] := '{}';
  hops p8_core.hop[] := '{}';
  taken record;
  candidates p8_core.candidate[];
begin
  for level in 1..deepest loop
    exit when frontier is null or walk.cut or cardinality(reached) > row_limit;
    taken := p8_core.take_hops(walk, frontier, walk.edges_left);
    walk := taken.walk;
    hops := hops || taken.hops;

    select array_agg(target), routes || coalesce(jsonb_object_agg(target, (routes -> source::text) || to_jsonb(target)), '{}')
    into frontier, routes
    from (
      select * from (
        select distinct on (target) source, target, label from unnest(taken.hops) with ordinality
        where not routes ? target::text
        order by target, ordinality
      ) first_hops
      order by label collate "C", target
      limit row_limit + 1 - cardinality(reached)
    ) nearest;
    reached := reached || frontier;
  end loop;

  candidates := p8_core.candidates_at(walk.reader, reached, array(
    select jsonb_build_object('depth', jsonb_array_length(names) - 1, 'path', names, 'edges', edges)
    from p8_core.describe_routes(walk.reader, hops, array(select routes -> key::text from unnest(reached) as key))
  ), row_limit + 1);

  return p8_core.record_reply(
    'GRAPH', candidates, row_limit, start.unresolved, walk.cut,
    p8_core.suggestions(walk.reader, start.unresolved)
      || p8_core.walk_notes(walk, reached <> '{}', 'rows at the last depth and beyond may be missing; narrow it with TYPE, or SELECT from p8.edges.')
      || case when cardinality(candidates) > row_limit then
        format('These are the nearest %s rows; raise LIMIT, lower DEPTH or add TYPE.', row_limit)
      end
  );
end $$;

grant execute on function p8.graph to p8_caller;
