-- Each name once, in the order given. `resolved` and `keys` go together.
create or replace function p8_core.resolve_names(
  _reader p8_core.reader, _mode text, _names text[], _most int, out keys bigint[], out resolved text[], out unresolved text[]
)
language plpgsql stable as $$
begin
  if coalesce(cardinality(_names), 0) = 0 or exists (select from unnest(_names) as name where name is null) then
    perform p8_core.refuse(400, format('a name is missing; write %s "name"', _mode));
  elsif cardinality(_names) > _most then
    perform p8_core.refuse(400, format('%s takes at most %s names; ask about them in groups', _mode, _most));
  end if;

  select coalesce(array_agg(key order by n) filter (where is_there), '{}'),
    coalesce(array_agg(name order by n) filter (where is_there), '{}'),
    coalesce(array_agg(name order by n) filter (where not is_there), '{}')
  into keys, resolved, unresolved
  from (
    select distinct on (key) key, name, n, exists (select from p8_core.nodes_at(_reader, key)) as is_there
    from unnest(_names) with ordinality as given (name, n), p8_core.name_key(_reader.tenant_id, name) as key
    order by key, n
  ) named;
end $$;

-- The records of these names, in their order, each with its name's details.
create or replace function p8_core.candidates_at(_reader p8_core.reader, _keys bigint[], _details jsonb[], _limit int)
returns p8_core.candidate[]
language plpgsql stable as $$
begin
  return array(
    select jsonb_populate_record(p8_core.candidate(entity_id, record_id), details)
    from (
      select n, details, entity_id, record_id
      from unnest(_keys[:cardinality(_details)], _details) with ordinality as reached (key, details, n),
        lateral (select * from p8_core.nodes_at(_reader, key) limit _limit) node
      limit _limit
    ) found
    order by n, entity_id, record_id
  );
end $$;

-- A route is a JSON array of keys. This gives the names along each, and the edges between them as they were stated. It
-- stops at the first route that a reply would have no room for.
create or replace function p8_core.describe_routes(_reader p8_core.reader, _hops p8_core.hop[], _routes jsonb[])
returns table (names jsonb, edges jsonb, fits boolean)
language plpgsql stable as $$
declare
  -- The edges between two names, under the XOR of their keys, which is the same from either end.
  links jsonb;
  route jsonb;
  room int := 900000;
begin
  select jsonb_object_agg(pair, to_jsonb(parallel[:20])) into links
  from (
    select pair, array_agg(jsonb_build_object('relation', relation, 'from', from_key) order by relation collate "C", from_key) as parallel
    from (
      select distinct source # target as pair, relation, case when outgoing then source else target end as from_key
      from unnest(_hops)
      where (source # target in (
        select (taken -> (i - 1))::bigint # (taken -> i)::bigint
        from unnest(_routes) as taken, generate_series(1, jsonb_array_length(taken) - 1) as i
      )) is true
    ) stated
    group by pair
  ) grouped;

  foreach route in array _routes loop
    select jsonb_agg((select left(name, 10000) from p8_core.nodes_at(_reader, key::bigint) limit 1)) into names
    from jsonb_array_elements(route) as key;

    select jsonb_agg(jsonb_build_object(
      'from', names -> (i - forward), 'relation', link -> 'relation', 'to', names -> (i - 1 + forward)
    )) into edges
    from generate_series(1, jsonb_array_length(route) - 1) as i,
      jsonb_array_elements(links -> ((route -> (i - 1))::bigint # (route -> i)::bigint)::text) as link,
      int4(link -> 'from' = route -> (i - 1)) as forward;

    room := room - octet_length(names::text) - octet_length(edges::text);
    fits := room >= 0;
    return next;
    exit when not fits;
  end loop;
end $$;
