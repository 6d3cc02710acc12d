-- The agents and workflows that the caller may start, as a page. /v1/mcp offers them as tools.
create or replace function p8_core.list_runnable(_limit int, _after text default '') returns json
language sql stable as $$
  with page as (
    select d.kind, d.name, d.version_id, place
    from p8_core.definitions d, concat_ws('/', d.kind collate "C", d.name) as place
    where d.kind in ('agent', 'workflow') and place > _after and (select p8.can('data.write'))
    order by place
    limit _limit + 1
  )
  select p8_core.page(
    -- An agent's description is its whole prompt, of which the opening says what it is for.
    array_agg(json_build_object(
      'kind', page.kind, 'name', page.name, 'description', left(v.document ->> 'description', 500),
      'input_schema', v.compiled -> 'input_schema'
    ) order by place),
    array_agg(place order by place), _limit
  )
  from page
  join p8_core.definition_versions v on v.id = page.version_id
$$;

grant execute on function p8_core.list_runnable to p8_api;
