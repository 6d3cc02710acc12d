-- The model that a name stands for, as a CompiledModel. Null stands for the default of its sort.
create or replace function p8_core.model_named(_name text, _embedding boolean) returns json
language plpgsql stable as $$
declare
  sort text := case when _embedding then 'embedding' else 'chat' end;
  provider text[] := regexp_match(_name, '^(openai|anthropic):(.+)$');
  model json;
begin
  if provider is not null then
    model := json_build_object(
      'name', _name, 'model', provider[2], 'credential_ref', upper(provider[1]) || '_API_KEY', 'default', false,
      'api', case when provider[1] = 'anthropic' then 'anthropic' when _embedding then 'openai-embeddings' else 'openai-responses' end
    );
  elsif _name is null then
    model := p8_core.default_model(sort);
  else
    select v.compiled into model
    from p8_core.definitions d
    join p8_core.definition_versions v on v.id = d.version_id
    where d.kind = 'model' and d.name = _name;
  end if;

  if model is null and _name is null then
    perform p8_core.refuse(400, format('model: none is named, and no %s model has `default: true`', sort));
  elsif model is null then
    perform p8_core.refuse(400, format('model: none is named "%s"; apply one, or write openai:MODEL or anthropic:MODEL', _name));
  elsif (model ->> 'api' = 'openai-embeddings') <> _embedding then
    perform p8_core.refuse(400, format('model: "%s" is no %s model', _name, sort));
  end if;
  return model;
end $$;

-- The same, with its `fallbacks` in the order that they are tried.
create or replace function p8_core.find_model(_name text default null, _embedding boolean default false) returns json
language plpgsql stable security definer as $$
declare
  model json;
  names text[] := '{}';
  fallbacks json[] := '{}';
  fallback json;
begin
  perform p8_core.require('data.read');
  model := p8_core.model_named(_name, _embedding);
  if model -> 'fallback' is null then
    return model;
  end if;

  fallback := model;
  loop
    names := names || array(
      select name from json_array_elements_text(fallback -> 'fallback') with ordinality listed (name, place)
      where name <> all (names)
      group by name order by min(place)
    );
    exit when cardinality(fallbacks) = cardinality(names);
    fallback := p8_core.model_named(names[cardinality(fallbacks) + 1], false);
    fallbacks := array_append(fallbacks, fallback);
  end loop;
  return model::jsonb || jsonb_build_object('fallbacks', fallbacks);
end $$;

grant execute on function p8_core.find_model to p8_runner;
