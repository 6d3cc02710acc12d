create or replace function p8.relevance(names text[], relation text default null, max_rows int default null) returns json
language plpgsql stable security definer as $$
declare
  -- On a large graph this mode always spends its budget, and twice as much ranked hardly better in twice the time.
  walk p8_core.walk := p8_core.begin_walk(relation, 10000);
  row_limit int := p8_core.row_limit(max_rows, 10);
  seeds record := p8_core.resolve_names(walk.reader, 'RELEVANCE', names, 100);
  around record := p8_core.surroundings(walk, seeds.keys);
  ranked bigint[];
  details jsonb[];
begin
  walk := around.walk;
  if around.hops <> '{}' then
    select array_agg(key), array_agg(jsonb_build_object('score', score)) into ranked, details
    from (
      select key, score
      from (
        select key, round(rank::numeric, 7) as score
        from unnest(around.keys, p8_core.pagerank(around.keys, cardinality(seeds.keys), around.hops)) as scored (key, rank)
        where key <> all (seeds.keys)
        order by score desc
        fetch first (row_limit + 1) rows with ties
      ) best
      where score > 0
      order by score desc, (select left(name, 200) from p8_core.nodes_at(walk.reader, key) limit 1) collate "C", key
      limit row_limit + 1
    ) ordered;
  end if;

  return p8_core.record_reply(
    'RELEVANCE', p8_core.candidates_at(walk.reader, ranked, details, row_limit + 1), row_limit,
    seeds.unresolved, walk.cut,
    p8_core.suggestions(walk.reader, seeds.unresolved) || p8_core.walk_notes(
      walk, around.hops <> '{}', 'the scores are estimates from the nearest part of the graph; narrow it with TYPE or fewer names.'
    )
  );
end $$;

grant execute on function p8.relevance to p8_caller;
