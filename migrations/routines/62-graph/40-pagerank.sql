-- The names around the seeds, seeds first, and the hops from each in that same order. Where the budget will not cover
-- a level, it goes first to the names that a random walk is likeliest to reach, and no one hub may use it up.
create or replace function p8_core.surroundings(inout walk p8_core.walk, _seeds bigint[], out keys bigint[], out hops p8_core.hop[])
language plpgsql stable as $$
declare
  frontier bigint[] := _seeds;
  chances jsonb := (select jsonb_object_agg(seed, 1) from unnest(_seeds) as seed);
  taken record;
begin
  keys := _seeds;
  hops := '{}';
  -- Scores fall by nearly half with every hop, so any from further away would round to nothing.
  for level in 1..40 loop
    exit when coalesce(cardinality(frontier), 0) = 0 or walk.edges_left < 0 or walk.scans_left < 0;
    taken := p8_core.take_hops(walk, frontier, greatest(2000, walk.edges_left / cardinality(frontier)));
    walk := taken.walk;
    hops := hops || taken.hops;

    select array_agg(target order by chance desc, target), jsonb_object_agg(target, chance) into frontier, chances
    from (
      select target, sum(share) as chance
      from (select target, (chances -> source::text)::float8 / count(*) over (partition by source) as share from unnest(taken.hops)) shares
      where target not in (select unnest(keys))
      group by target
    ) reached;
    keys := keys || frontier;
  end loop;
end $$;

-- Personalised PageRank of each of `_keys`, of which the first `_seeds` are where the walk restarts. Each name keeps a
-- part of what it is owed and passes the rest to its neighbours, until next to nothing is owed (Andersen, Chung and
-- Lang). A name whose edges were not read passes nothing on.
create or replace function p8_core.pagerank(_keys bigint[], _seeds int, _hops p8_core.hop[]) returns float8[]
language plpgsql stable as $$
declare
  damping constant float8 := 0.85;
  -- A score falls short by at most this for each neighbour.
  tolerance constant float8 := 1e-9;
  places jsonb := (select jsonb_object_agg(key, n) from unnest(_keys) with ordinality as given (key, n));
  -- The neighbours of every name, end to end.
  neighbours int[] := '{}';
  degrees int[] := array_fill(0, array[cardinality(_keys)]);
  owed float8[] := degrees;
  received float8[] := degrees;
  pair record;
  last_read int := 0;
  passed int;
  share float8;
  neighbour int;
  settled boolean := false;
begin
  for pair in
    select distinct (places -> source::text)::int as source, (places -> target::text)::int as target from unnest(_hops) order by 1, 2
  loop
    neighbours := array_append(neighbours, pair.target);
    degrees[pair.source] := degrees[pair.source] + 1;
    last_read := pair.source;
  end loop;

  -- A walk that is on a seed without neighbours restarts.
  share := 1 / (_seeds - damping * cardinality(array_positions(degrees[:_seeds], 0)));
  owed := array_fill(share, array[_seeds]) || owed[_seeds + 1:];

  while not settled loop
    settled := true;
    passed := 0;
    for n in 1..last_read loop
      if degrees[n] > 0 and owed[n] > tolerance * degrees[n] then
        share := damping * owed[n] / degrees[n];
        received[n] := received[n] + owed[n];
        owed[n] := 0;
        for i in passed + 1..passed + degrees[n] loop
          neighbour := neighbours[i];
          owed[neighbour] := owed[neighbour] + share;
        end loop;
        settled := false;
      end if;
      passed := passed + degrees[n];
    end loop;
  end loop;
  return array(select (1 - damping) * (kept + due) from unnest(received, owed) as total (kept, due));
end $$;
