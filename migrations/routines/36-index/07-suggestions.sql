-- The visible records whose names are spelt like this one, or hold it as a word. `score` is 1 for the same name.
create or replace function p8_core.similar_nodes(_reader p8_core.reader, _name text, _limit int)
returns table (entity_id int, record_id uuid, name text, score real)
language sql stable
set search_path from current set enable_seqscan = off set enable_bitmapscan = on set jit = off
as $$
  select entity_id, record_id, name, case when name_key = p8_core.name_key(_reader.tenant_id, _name) then 1 else least(
    (similarity(left(name, 200), left(_name, 200)) + word_similarity(left(_name, 200), left(name, 200))) / 2, 0.99
  ) end as score
  from p8_core.nodes
  where p8_core.sees(_reader, entity_id, tenant_id, owner_id) and (
    name_key = p8_core.name_key(_reader.tenant_id, _name)
    or show_trgm(left(_name, 200)) <> '{}' and (left(name, 200) % left(_name, 200) or left(name, 200) %> left(_name, 200))
  )
  order by score desc, name, entity_id, record_id
  limit _limit
$$;

-- Notes for a reply, about the first few names that no visible record has.
create or replace function p8_core.suggestions(_reader p8_core.reader, _unresolved text[]) returns text[]
language plpgsql stable as $$
begin
  return array(
    select format('No record is named %s; %s', to_json(left(given, 200)), coalesce(
      'did you mean ' || string_agg(to_json(left(nearest.name, 200))::text, ' or ' order by score desc, nearest.name) || '?',
      'to search by words, write TEXT "words" FROM Entity.'
    ))
    from unnest(_unresolved[:3]) with ordinality as missing (given, n)
    left join lateral (select distinct name, score from p8_core.similar_nodes(_reader, given, 3)) nearest on true
    group by n, given
    order by n
  );
end $$;
