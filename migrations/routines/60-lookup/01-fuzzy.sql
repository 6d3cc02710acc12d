-- Each record once, with its best score, best first.
create or replace function p8_core.best_first(_candidates p8_core.candidate[]) returns p8_core.candidate[]
language sql immutable
return array(
  select best from (
    select distinct on ((best).entity_id, (best).record_id) best, n
    from (select _candidates[n], n from generate_subscripts(_candidates, 1) as n) as given (best, n)
    order by (best).entity_id, (best).record_id, (best).score desc, n
  ) once
  order by (best).score desc, n
);

create or replace function p8_core.fuzzy_lookup(_reader p8_core.reader, _names text[], _wanted int) returns json
language plpgsql stable as $$
declare
  given text;
  matches p8_core.candidate[];
  candidates p8_core.candidate[] := '{}';
  unresolved text[];
begin
  foreach given in array p8_core.checked_names(_names, 'FUZZY LOOKUP', 20) loop
    matches := array(
      select (select match from p8_core.described(node.entity_id, node.record_id, round(node.score::numeric, 3)) match)
      from p8_core.similar_nodes(_reader, given, _wanted + 1) node
    );
    candidates := candidates || matches;
    if cardinality(matches) = 0 then
      unresolved := array_append(unresolved, given);
    end if;
  end loop;
  candidates := p8_core.best_first(candidates);
  return p8_core.record_reply(
    'LOOKUP', candidates, _wanted, unresolved, false, case when cardinality(candidates) > _wanted then array[p8_core.more_matches(_wanted)] end
  );
end $$;
