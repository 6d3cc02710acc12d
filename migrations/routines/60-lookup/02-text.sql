-- The best matches of several words. A word weighs more the fewer visible records hold it.
create or replace function p8_core.match_words(
  _reader p8_core.reader, _entity_id int, _terms p8_core.term[], _limit int, out candidates p8_core.candidate[], out notes text[]
)
language plpgsql stable as $$
declare
  most_words constant int := 64;
  term p8_core.term;
  key bigint;
  keys bigint[] := '{}';
  weight float8;
  weights float8[];
  common bigint[];
  holders tid[];
  places tid[] := '{}';
  ends int[] := '{0}';
  -- Enough texts to fill the page score this much.
  to_beat float8 := 0;
  code_found boolean;
begin
  foreach term in array _terms loop
    -- A code's parts follow it, and serve only if no record holds it whole.
    continue when term.sort = 'part' and code_found;
    key := p8_core.word_key(_reader.tenant_id, _entity_id, term.word);
    if key = any (keys) then
      code_found := code_found or term.sort = 'code';
      continue;
    elsif cardinality(keys) = most_words then
      notes := notes || format('Only the first %s different words were searched for; write fewer.', most_words);
      exit;
    end if;

    holders := array(select place from p8_core.texts_with(_reader, array[key]) limit p8_core.text_sample());
    weight := ln(1 + p8_core.text_sample()::float8 / greatest(cardinality(holders), 1));
    keys := array_append(keys, key);
    weights := array_append(weights, weight);
    places := places || holders;
    ends := array_append(ends, cardinality(places));
    if cardinality(holders) >= _limit then
      to_beat := greatest(to_beat, weight);
    end if;
    if cardinality(holders) = p8_core.text_sample() then
      common := common || key;
    end if;
    if term.sort = 'code' then
      code_found := cardinality(holders) > 0;
      if not code_found then
        notes := notes || format('No record holds "%s" whole, so its parts were searched for.', left(term.word, 100));
      end if;
    end if;
  end loop;

  if cardinality(common) * ln(2) + 0.5 >= to_beat then
    places := places || p8_core.fullest_texts(_reader, common, _limit);
  elsif cardinality(places) > 100 then
    places := p8_core.contending_texts(places, ends, weights, to_beat);
  end if;
  candidates := case when places = '{}' then '{}' else p8_core.rank_texts(_entity_id, places, keys, weights, _limit) end;
end $$;

-- The best lexical matches, each with its `score`.
create or replace function p8_core.text_candidates(
  _reader p8_core.reader, _entity_id int, _query text, _limit int, out candidates p8_core.candidate[], out notes text[]
)
language plpgsql stable as $$
declare
  terms p8_core.term[] := p8_core.words(left(_query, 100000));
  term p8_core.term;
  stands_alone boolean := true;
  matched record;
begin
  if cardinality(terms) = 0 then
    candidates := '{}';
    notes := array['The text has only stop words, such as "the" and "of"; write words that the records hold, or LOOKUP "name".'];
    return;
  end if;

  -- A code's parts serve only if no record holds it whole.
  foreach term in array terms[2:] loop
    stands_alone := term.sort = 'part';
    exit when not stands_alone;
  end loop;
  if stands_alone then
    candidates := p8_core.match_word(_reader, _entity_id, p8_core.word_key(_reader.tenant_id, _entity_id, terms[1].word), _limit);
    if cardinality(candidates) > 0 then
      return;
    end if;
  end if;
  if cardinality(terms) > 1 then
    matched := p8_core.match_words(_reader, _entity_id, terms, _limit);
    candidates := matched.candidates;
    notes := matched.notes;
  end if;
  if cardinality(candidates) = 0 then
    notes := notes || case
      when _query ~ '\m\d' then array['Only text is searched for words; for a column of numbers, dates or ids, write SELECT … WHERE.']
    end;
  end if;
end $$;

-- TEXT: the entity's records that share words with the query, fullest match first. No character is an operator.
create or replace function p8.text_search(query text, entity text, max_rows int default null) returns json
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
  wanted int := p8_core.row_limit(max_rows, 10);
  ranked record := p8_core.text_candidates(reader, p8_core.find_entity(reader, entity), query, wanted + 1);
begin
  return p8_core.record_reply('TEXT', ranked.candidates, wanted, _notes => ranked.notes);
end $$;

grant execute on function p8.text_search to p8_caller;
