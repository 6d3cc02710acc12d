-- The space that a search of this entity runs in. A null model stands for the default one.
create or replace function p8_core.find_space(_entity p8_core.entities, _model text) returns p8_core.embedding_spaces
language plpgsql stable as $$
declare
  named json;
  space p8_core.embedding_spaces;
begin
  if _entity.embeds = '{}' then
    perform p8_core.refuse(400, format(
      '%1$s has no property with `x-embed: true`, so it cannot be searched by meaning; write TEXT "words" FROM %1$s', _entity.name
    ));
  end if;
  select * into space from p8_core.embedding_spaces
  where model ->> 'name' = _model or _model is null and model ->> 'default' = 'true';
  if found then
    return space;
  end if;

  -- The only model is the default without saying so, and two names for one model share a space.
  named := case when _model is null then p8_core.default_model('embedding') else (
    select v.compiled from p8_core.definitions d join p8_core.definition_versions v on v.id = d.version_id
    where (d.kind, d.name) = ('model', _model) and 'embedding' = any (d.offers)
  ) end;
  select * into space from p8_core.embedding_spaces where fingerprint = p8_core.model_fingerprint(named);
  if not found then
    perform p8_core.refuse(400, concat(
      case
        when _model is null then 'there is no default embedding model (an operator can apply one, with `api: openai-embeddings`)'
        when named is null then format('there is no embedding model "%s"', left(_model, 100))
        else format('records are not embedded with "%s", as it is not the default model and lacks `index: true`', _model)
      end,
      '; write ', coalesce(string_agg('USING ' || (model ->> 'name'), ' or ' order by id), format('TEXT "words" FROM %s', _entity.name))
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

-- An embedding is an array of numbers, or {space, vector} to be sure that the model has not changed since it was made.
create or replace function p8_core.query_vector(_space p8_core.embedding_spaces, _embedding jsonb) returns vector
language plpgsql stable as $$
declare
  parsed vector;
begin
  if _embedding -> 'space' <> to_jsonb(_space.id) then
    perform p8_core.refuse(409, 'the embedding model changed while the text was being embedded; ask again');
  end if;
  parsed := coalesce(_embedding -> 'vector', _embedding)::text::vector;
  if (vector_dims(parsed) = _space.dimensions and vector_norm(parsed) > 0) is not true then
    raise data_exception;
  end if;
  return parsed;
exception when data_exception or program_limit_exceeded then
  perform p8_core.refuse(400, format(
    'the embedding must be an array of %s numbers, not all zero, from the model "%s"', _space.dimensions, _space.model ->> 'name'
  ));
end $$;
