-- findPetsByStatus, HTTPCheck and shop__get_order, with spaces between their words.
create or replace function p8_core.spaced(_text text) returns text
language sql immutable parallel safe
return regexp_replace(_text, '_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})', ' ', 'g');

-- Words that are run together count whole too, so that "github" finds GitHub.
create or replace function p8_core.topic_words(_text text) returns text[]
language plpgsql immutable parallel safe as $$
begin
  return array(
    select distinct word
    from unnest(p8_core.words((select string_agg(token, ' ') from (
      select string_to_table(translate(_text, '_', ' '), ' ') union select string_to_table(p8_core.spaced(_text), ' ')
    ) once (token))))
    where length(word) <= 64
  );
end $$;

-- The names and enum values of a tool's arguments, and of the schemas that they refer to directly. In a large API the
-- further ones are the same for every tool.
create or replace function p8_core.argument_text(_parameters jsonb) returns text
language plpgsql immutable parallel safe as $$
declare
  nearby jsonb := jsonb_build_array(_parameters - '$defs') || to_jsonb(array(
    select _parameters -> '$defs' -> split_part(ref #>> '{}', '/', -1)
    from jsonb_path_query(_parameters - '$defs', 'strict $.**."$ref"') ref
  ));
begin
  return jsonb_path_query_array(nearby, 'strict $.**.properties ? (@.type() == "object").keyvalue().key')::text
    || jsonb_path_query_array(nearby, 'strict $.**.enum ? (@.type() == "array")[*]')::text;
end $$;

-- The built-in general agent, whose digest is empty, has nothing to offer another.
create or replace function p8_core.topics_of(_version p8_core.definition_versions)
returns table (name text, description text, details text)
language plpgsql stable as $$
declare
  own_description text := coalesce(_version.document ->> 'description', '');
begin
  if _version.kind = 'skill' then
    return query select _version.name, coalesce(nullif(own_description, ''), _version.compiled ->> 'prompt'), '';
  elsif _version.kind = 'agent' and _version.digest <> '' then
    return query select 'agent__' || _version.name, own_description, '';
  elsif _version.kind = 'toolserver' and _version.compiled ->> 'discoverable' = 'true' then
    return query
    select t.name, t.description, left(own_description, 200) || ' ' || left(p8_core.argument_text(t.parameters::jsonb), 4000)
    from p8_core.tools t where t.server = _version.name;
  end if;
end $$;

-- Brings the topics in line with the definitions. Every change to those ends with it.
create or replace function p8_core.sync_topics() returns void
language plpgsql set jit = off as $$
declare
  version p8_core.definition_versions;
begin
  delete from p8_core.topics where version_id not in (select version_id from p8_core.definitions);
  for version in
    select v.* from p8_core.definitions d join p8_core.definition_versions v on v.id = d.version_id
    where d.kind in ('toolserver', 'agent', 'skill') and not exists (select from p8_core.topics where version_id = d.version_id)
  loop
    insert into p8_core.topics
    select md5(name || ' ' || meaning)::uuid, version.kind, version.name, version.id, name,
      case when length(text) > 200 then left(text, 199) || '…' else text end, meaning,
      p8_core.topic_words(name), p8_core.topic_words(concat_ws(' ', name, text, details))
    from p8_core.topics_of(version),
      regexp_replace(left(description, 4000), '\s+', ' ', 'g') as text,
      concat(p8_core.spaced(name), ': ', left(text, 1000)) as meaning;
  end loop;
  perform p8_core.sync_topic_vectors();
end $$;
