-- Where up to `_limit` visible texts are that hold all of `_all`, and one of `_any` if that is given.
create or replace function p8_core.texts_with(_reader p8_core.reader, _limit int, _all bigint[], _any bigint[] default null)
returns tid[]
language plpgsql stable as $$
begin
  return array(
    select ctid from p8_core.texts
    where words @> _all and words && coalesce(_any, _all) and p8_core.sees(_reader, entity_id, tenant_id, owner_id)
    limit _limit
  );
end $$;

-- A sample for each common word may miss the texts that hold several. This finds those with all, or else with any two.
create or replace function p8_core.texts_with_several(
  _reader p8_core.reader, _common bigint[], _sample int, _limit int, out places tid[], out notes text[]
)
language plpgsql stable as $$
declare
  share int := 20000 / (cardinality(_common) - 1);
  holders tid[];
begin
  places := p8_core.texts_with(_reader, _sample, _common);
  if cardinality(places) < _limit and cardinality(_common) > 2 then
    for n in 1 .. cardinality(_common) - 1 loop
      holders := p8_core.texts_with(_reader, share, _common[n:n], _common[n + 1:]);
      places := places || holders;
      if cardinality(holders) = share then
        notes := array['So many records hold these words that only a sample was ranked; add a rarer word.'];
      end if;
    end loop;
  end if;
end $$;

-- The best lexical matches, each with its `score`: the sum of the weights of the query's words that it holds, and less
-- than any one weight for how much of its text they are. A word weighs more the fewer visible records hold it.
create or replace function p8_core.text_candidates(
  _reader p8_core.reader, _entity_id int, _query text, _limit int, out candidates p8_core.candidate[], out notes text[]
)
language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off set enable_indexscan = off set enable_bitmapscan = on set jit = off
as $$
declare
  -- A word is followed to this many records. Past that it is common, and weighs the least.
  sample constant int := 1001;
  most_words constant int := 64;
  term record;
  key bigint;
  keys bigint[] := '{}';
  weights float8[] := '{}';
  common bigint[] := '{}';
  holders tid[];
  places tid[] := '{}';
  code_found boolean;
  several record;
begin
  for term in select word, sort from p8_core.words(left(_query, 100000)) loop
    key := p8_core.word_key(_reader.tenant_id, _entity_id, term.word);
    -- A code's parts follow it, and serve only if no record holds it whole.
    continue when term.sort = 'part' and code_found;
    if key = any (keys) then
      code_found := code_found or term.sort = 'code';
      continue;
    elsif cardinality(keys) = most_words then
      notes := notes || format('Only the first %s different words were searched for; write fewer.', most_words);
      exit;
    end if;

    holders := p8_core.texts_with(_reader, sample, array[key]);
    keys := keys || key;
    weights := weights || ln(1 + sample::float8 / greatest(cardinality(holders), 1));
    places := places || holders;
    if cardinality(holders) = sample then
      common := common || key;
    end if;
    if term.sort = 'code' then
      code_found := cardinality(holders) > 0;
      if not code_found then
        notes := notes || format('No record holds "%s" whole, so its parts were searched for.', left(term.word, 100));
      end if;
    end if;
  end loop;

  if keys = '{}' then
    notes := array['The text has only stop words, such as "the" and "of"; write words that the records hold, or LOOKUP "name".'];
  elsif places = '{}' and _query ~ '\m\d' then
    notes := notes || 'Only text is searched for words; for a column of numbers, dates or ids, write SELECT … WHERE.'::text;
  end if;

  if cardinality(common) > 1 then
    several := p8_core.texts_with_several(_reader, common, sample, _limit);
    places := places || several.places;
    notes := notes || several.notes;
  end if;

  candidates := array(
    select (_entity_id, record_id, jsonb_build_object('score', round(score::numeric, 4)))::p8_core.candidate
    from (
      select record_id, (
        select sum(weight + 0.5 * cardinality(array_positions(words, word)) / cardinality(words))
        from unnest(keys, weights) as asked (word, weight)
        where word = any (words)
      ) as score
      from p8_core.texts
      where ctid = any (places)
      order by score desc, record_id
      limit _limit
    ) best
  );
end $$;

-- TEXT: the entity's records that share words with the query, fullest match first. No character is an operator.
create or replace function p8.text_search(query text, entity text, max_rows int default null) returns json
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
  target p8_core.entities := p8_core.find_entity(reader, entity);
  wanted int := p8_core.row_limit(max_rows, 10);
  ranked record := p8_core.text_candidates(reader, target.id, query, wanted + 1);
begin
  return p8_core.record_reply('TEXT', ranked.candidates, wanted, _notes => ranked.notes);
end $$;

grant execute on function p8.text_search to p8_caller;
