-- The space that a search of this entity runs in. A null model stands for the default one.
create or replace function p8_core.find_space(_entity_id int, _model text) returns p8_core.embedding_spaces
language plpgsql stable as $$
declare
  entity p8_core.entities;
  named json;
  space p8_core.embedding_spaces;
begin
  select s.* into space from p8_core.embedding_spaces s join p8_core.embedded_entities on (space_id, entity_id) = (s.id, _entity_id)
  where case when _model is null then is_default else model ->> 'name' = _model end;
  if found then
    return space;
  end if;

  select * into entity from p8_core.entities where id = _entity_id;
  if entity.embeds = '{}' then
    perform p8_core.refuse(400, format(
      '%1$s has no property with `x-embed: true`, so it cannot be searched by meaning; write TEXT "words" FROM %1$s', entity.name
    ));
  end if;
  -- Two names for one model share a space.
  named := (
    select v.compiled from p8_core.definitions d join p8_core.definition_versions v on v.id = d.version_id
    where (d.kind, d.name) = ('model', _model) and 'embedding' = any (d.offers)
  );
  select * into space from p8_core.embedding_spaces where fingerprint = p8_core.model_fingerprint(named);
  if not found then
    perform p8_core.refuse(400, concat(
      case
        when _model is null then 'there is no default embedding model (an operator can apply one, with `api: openai-embeddings`)'
        when named is null then format('there is no embedding model "%s"', left(_model, 100))
        else format('records are not embedded with "%s", as it is not the default model and lacks `index: true`', _model)
      end,
      '; write ', coalesce(string_agg('USING ' || (model ->> 'name'), ' or ' order by id), format('TEXT "words" FROM %s', entity.name))
    ))
    from p8_core.embedding_spaces;
  end if;
  return space;
end $$;

-- The CompiledModel to embed a query with, and its `space`, which goes back with the vector.
create or replace function p8_core.query_model(_entity text, _model text) returns json
language plpgsql stable security definer as $$
declare
  space p8_core.embedding_spaces := p8_core.find_space(p8_core.find_entity(p8_core.reader(), _entity), _model);
begin
  return space.model::jsonb || jsonb_build_object('space', space.id);
end $$;

grant execute on function p8_core.query_model to p8_runner;

-- An embedding is a JSON array of numbers. `_made_in`, if known, is the space that it was made for.
create or replace function p8_core.query_vector(_space p8_core.embedding_spaces, _embedding text, _made_in int) returns vector
language plpgsql stable as $$
declare
  parsed vector;
begin
  if _made_in <> _space.id then
    perform p8_core.refuse(409, 'the embedding model changed while the text was being embedded; ask again');
  end if;
  parsed := _embedding::vector;
  if (vector_dims(parsed) = _space.dimensions and vector_norm(parsed) > 0) is not true then
    raise data_exception;
  end if;
  return parsed;
exception when data_exception or program_limit_exceeded then
  perform p8_core.refuse(400, format(
    'the embedding must be an array of %s numbers, not all zero, from the model "%s"', _space.dimensions, _space.model ->> 'name'
  ));
end $$;
