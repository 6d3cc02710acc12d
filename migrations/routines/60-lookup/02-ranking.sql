-- On sorted words, width_bucket is a binary search, and two of them count a word.
create or replace function p8_core.word_share(_words bigint[], _word bigint) returns float8
language sql immutable
return 0.5::float8 * (width_bucket(_word, _words) - width_bucket(_word - 1, _words)) / cardinality(_words);

create or replace function p8_core.word_score(_words bigint[], _word bigint, _weight float8) returns float8
language sql immutable
return case when _words[width_bucket(_word, _words)] = _word then _weight + p8_core.word_share(_words, _word) else 0 end;

create or replace function p8_core.text_match(_entity_id int, _record_id uuid, _score float8) returns p8_core.candidate
language sql immutable
return p8_core.candidate(_entity_id, _record_id, round(_score * 10000) / 10000);

-- A word that stands alone needs no weight, so its texts are ranked as they are found.
create or replace function p8_core.match_word(_reader p8_core.reader, _entity_id int, _word bigint, _limit int)
returns p8_core.candidate[]
language plpgsql stable as $$
begin
  return array(
    select p8_core.text_match(_entity_id, record_id, score)
    from (
      select record_id, 1 + p8_core.word_share(words, _word) as score from p8_core.texts_with(_reader, array[_word])
      order by score desc, record_id
      limit _limit
    ) best
  );
end $$;

-- The best of these texts, each with its `score`: the sum of the weights of the query's words that it holds, and less than
-- any one weight for how much of the text they are.
create or replace function p8_core.rank_texts(_entity_id int, _places tid[], _keys bigint[], _weights float8[], _limit int)
returns p8_core.candidate[]
language plpgsql stable as $$
begin
  return array(
    select p8_core.text_match(_entity_id, record_id, score)
    from (
      -- A subquery for each text takes three times as long, so the first words go without.
      select record_id, p8_core.word_score(words, _keys[1], _weights[1]) + p8_core.word_score(words, _keys[2], _weights[2])
        + p8_core.word_score(words, _keys[3], _weights[3]) + p8_core.word_score(words, _keys[4], _weights[4])
        + case when _keys[5] is null then 0 else (
          select sum(p8_core.word_score(words, word, weight)) from unnest(_keys[5:], _weights[5:]) as rest (word, weight)
        ) end as score
      -- array_cat fetches a long text's words once, rather than at each use.
      from (select record_id, array_cat(words, null) from p8_core.texts where ctid = any (_places) offset 0) as text (record_id, words)
      order by score desc, record_id
      limit _limit
    ) best
  );
end $$;
