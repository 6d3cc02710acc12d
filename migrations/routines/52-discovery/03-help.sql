-- The versions whose topics are open to the caller. An agent has no use for itself.
create or replace function p8_core.findable_versions(_agent text) returns int[]
language plpgsql stable as $$
begin
  perform p8_core.require('data.read');
  return array(
    select version_id from p8_core.definitions
    where (kind, name) <> ('agent', _agent) and (roles is null or p8_core.may_use(roles))
  );
end $$;

-- Rare words weigh most, and twice as much in a name. Of equal matches, the one that says least besides comes first.
create or replace function p8_core.topics_by_words(_versions int[], _question text, _limit int) returns p8_core.candidate[]
language plpgsql stable as $$
begin
  return array(
    select p8_core.candidate(0, id)
    from unnest(p8_core.topic_words(_question)) as word,
      lateral (
        select id, name, cardinality(words) as size, word = any (name_words) as in_name, count(*) over () as holders
        from p8_core.topics where words @> array[word] and version_id in (select unnest(_versions))
      ) matches
    group by id, name, size
    order by sum((1 + in_name::int) / sqrt(sqrt(holders::float8))) desc, size, name
    limit _limit
  );
end $$;

-- Signs pick a short list at a few bytes a topic, and only those vectors are read. So no index is needed, whatever the
-- model's size, and a caller who may see few topics still gets their nearest.
create or replace function p8_core.topics_by_meaning(_versions int[], _embedding jsonb, _limit int) returns p8_core.candidate[]
language plpgsql stable as $$
declare
  short_list constant int := 200;
  model json := _embedding -> 'model';
  wanted text := p8_core.model_fingerprint(model);
  query vector := _embedding ->> 'vector';
  query_signs varbit := binary_quantize(query);
begin
  return array(
    select p8_core.candidate(0, id)
    from (
      select id, embedding from p8_core.topic_vectors v join p8_core.topics t using (id)
      where v.fingerprint = wanted and length(signs) = length(query_signs) and t.version_id in (select unnest(_versions))
      order by bit_count(signs # query_signs) limit short_list
    ) near
    order by case model ->> 'distance'
      when 'l2' then embedding <-> query when 'inner_product' then embedding <#> query else embedding <=> query
    end
    limit _limit
  );
end $$;

-- The CompiledModel to embed a question with. Null until it has embedded some topic.
create or replace function p8_core.help_model() returns json
language plpgsql stable security definer as $$
begin
  perform p8_core.require('data.read');
  return (select p8_core.default_model('embedding') from p8_core.topic_vectors limit 1);
end $$;

-- [{name, kind, description}], best first. `_embedding` is {model, vector}. Neither ranking is longer than the reply,
-- so middling matches of both cannot crowd out the best of either.
create or replace function p8_core.help(_agent text, _question text, _embedding jsonb default null) returns json
language plpgsql stable security definer set jit = off as $$
declare
  most constant int := 8;
  versions int[] := p8_core.findable_versions(_agent);
begin
  return (
    select coalesce(json_agg(
      json_build_object('name', name, 'kind', replace(kind, 'toolserver', 'tool'), 'description', summary) order by ordinality
    ), '[]')
    from unnest(p8_core.fuse(
      p8_core.topics_by_words(versions, _question, most),
      case when _embedding is not null then p8_core.topics_by_meaning(versions, _embedding, most) end, most
    )) with ordinality as best
    join p8_core.topics topic on topic.id = best.record_id
  );
end $$;

grant execute on function p8_core.help_model, p8_core.help to p8_runner;
