-- All that an agent may activate for the caller: what `help` finds, its own tools, and the functions of the entities
-- that it may read. `bare` is the name without its server, or without `agent__`.
create or replace function p8_core.activatable(_agent json) returns table (kind text, name text, bare text, definition text)
language sql stable as $$
  with open as (select unnest(p8_core.findable_versions(_agent ->> 'name')) as version_id)
  select kind, name, definition, definition from p8_core.topics join open using (version_id) where kind <> 'toolserver'
  union all
  select d.kind, t.name, t.operation, d.name
  from p8_core.definitions d
  join open using (version_id)
  join p8_core.tools t on d.kind = 'toolserver' and t.server = d.name
  where d.version_id in (select version_id from p8_core.topics)
    or t.name in (select chosen -> 'tool' ->> 'name' from json_array_elements(p8_core.tools_of(_agent)) chosen)
    or t.name in (
      select offered ->> 'name' from p8_core.entities e, jsonb_array_elements(e.functions) offered
      where e.id in (select unnest((p8_core.reader()).entity_ids))
    )
$$;

-- For each name, in order, a Found of packages/agent/discovery/activation.ts. `_agent` has the `name`, `tools` and
-- `entities` of a CompiledAgent. A name that is closed to the caller is answered as one that does not exist.
create or replace function p8_core.find_functions(_agent json, _names jsonb) returns json
language plpgsql security definer set jit = off as $$
begin
  perform p8_core.narrow((_agent -> 'entities')::jsonb);
  return (
    with known as materialized (select * from p8_core.activatable(_agent)),
    asked as (select * from jsonb_array_elements_text(_names) with ordinality as asked (given, n)),
    matches as (
      select n, known.*, rank() over (partition by n order by name = given desc) as rank
      from known, lateral (select name union select bare) as spelt (given) join asked using (given)
    )
    select json_agg(case
      when cardinality(names) = 1 then p8_core.describe_function(kind, names[1], definition)
      when names is not null then json_build_object('kind', 'ambiguous', 'names', names[:10])
      else json_build_object('kind', 'unknown', 'nearest', (
        select name from known order by similarity(case when given like '%\_\_%' then name else bare end, given) desc, name limit 1
      ))
    end order by n)
    from asked
    left join (
      select n, array_agg(name order by name) as names, min(kind) as kind, min(definition) as definition
      from matches where rank = 1 group by n
    ) best using (n)
  );
end $$;

create or replace function p8_core.describe_function(_kind text, _name text, _definition text) returns json
language plpgsql stable as $$
begin
  if _kind = 'toolserver' then
    return json_build_object('kind', 'tool', 'name', _name, 'source', p8_core.get_tool(_name));
  end if;
  return (
    select json_build_object('kind', _kind, 'name', _name, 'source', v.compiled)
    from p8_core.definitions d join p8_core.definition_versions v on v.id = d.version_id
    where (d.kind, d.name) = (_kind, _definition)
  );
end $$;

grant execute on function p8_core.find_functions to p8_runner;
