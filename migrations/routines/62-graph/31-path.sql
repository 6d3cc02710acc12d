create or replace function p8.path(names text[], depth int default null, relation text default null, max_rows int default null)
returns json
language plpgsql stable security definer as $$
declare
  walk p8_core.walk := p8_core.begin_walk(relation);
  deepest int := p8_core.depth_limit(depth, 6);
  ends record := p8_core.resolve_names(walk.reader, 'PATH', names, 20);
  asked int := cardinality(ends.keys) + cardinality(ends.unresolved);
  row_limit int := p8_core.row_limit(max_rows, case when asked = 2 then 10 else 20 end);
  search record;
  apart text[];
  found_rows json[];
  left_out boolean;
begin
  if asked < 2 then
    perform p8_core.refuse(400, 'PATH joins two or more different names; write PATH "a", "b", or GRAPH "a" for what lies around one');
  elsif cardinality(ends.keys) < 2 then
    return p8_core.reply('PATH', '{}', ends.unresolved, false, p8_core.suggestions(walk.reader, ends.unresolved));
  elsif asked = 2 then
    search := p8_core.shortest_routes(walk, ends.keys[:1], ends.keys[2:], deepest, row_limit + 1);
    apart := case when search.routes = '{}' then ends.resolved end;
  else
    search := p8_core.joining_routes(walk, ends.keys, deepest);
    apart := array(select ends.resolved[array_position(ends.keys, root)] from unnest(search.roots) as root);
  end if;
  walk := search.walk;

  found_rows := array(
    select json_build_object('hops', jsonb_array_length(route.names) - 1, 'nodes', route.names, 'edges', route.edges)
    from p8_core.describe_routes(walk.reader, search.hops, search.routes[:row_limit]) with ordinality as route
    where fits
    order by case when asked = 2 then route.names::text end collate "C", ordinality
  );
  left_out := cardinality(found_rows) < cardinality(search.routes);

  return p8_core.reply(
    'PATH', found_rows, ends.unresolved, walk.cut or left_out,
    p8_core.suggestions(walk.reader, ends.unresolved)
      || p8_core.walk_notes(walk, search.routes <> '{}', 'there may be routes that are not shown; narrow it with TYPE, or name a record on the way.')
      || case when cardinality(apart) > 1 and not walk.cut then format(
        'No route within DEPTH %s joins %s; raise DEPTH, up to 20%s.', deepest,
        (select string_agg(to_json(left(name, 200))::text, ' and ') from unnest(apart) as name),
        case when relation is not null then ', or leave out TYPE' end
      ) end
      || case
        when cardinality(found_rows) = row_limit and left_out then 'There are more routes than these; raise LIMIT.'
        when left_out then 'Routes were left out to keep the reply under 1 MB; narrow it with TYPE.'
      end
  );
end $$;

grant execute on function p8.path to p8_caller;
