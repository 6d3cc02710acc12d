-- Reciprocal rank fusion, which needs no common scale for the two kinds of score. A tie goes to the match of words.
create or replace function p8_core.fuse(_by_words p8_core.candidate[], _by_meaning p8_core.candidate[], _limit int)
returns p8_core.candidate[]
language plpgsql immutable as $$
declare
  -- The usual constant: it keeps one ranking's first place from outweighing a good place in both.
  damping constant numeric := 60;
begin
  return array(
    select p8_core.candidate(entity_id, record_id, round(fused.score, 6))
    from unnest(_by_words) with ordinality as words
    full join unnest(_by_meaning) with ordinality as meaning using (entity_id, record_id),
      lateral (select coalesce(1 / (damping + words.ordinality), 0) + coalesce(1 / (damping + meaning.ordinality), 0)) as fused (score)
    order by fused.score desc, words.ordinality, meaning.ordinality
    limit _limit
  );
end $$;

create or replace function p8.search(
  query text, embedding text, entity text, model text default null, max_rows int default null, made_in int default null
) returns json
language plpgsql stable security definer as $$
declare
  reader p8_core.reader := p8_core.reader();
  entity_id int := p8_core.find_entity(reader, entity);
  space p8_core.embedding_spaces := p8_core.find_space(entity_id, model);
  page int := p8_core.row_limit(max_rows, 10);
  depth int := greatest(page + 1, 40);
  by_meaning p8_core.candidate[] := p8_core.nearest_records(reader, entity_id, space, p8_core.query_vector(space, embedding, made_in), depth);
  by_words record := p8_core.text_candidates(reader, entity_id, query, depth);
begin
  return p8_core.record_reply(
    'SEARCH', p8_core.fuse(by_words.candidates, by_meaning, page + 1), page,
    _notes => by_words.notes || p8_core.pending_notes(reader, space.id, entity_id)
  );
end $$;

grant execute on function p8.search to p8_caller;
