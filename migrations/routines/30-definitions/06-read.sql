drop policy if exists p8_read on p8_core.definitions;
create policy p8_read on p8_core.definitions for select to p8_caller using (p8_core.may_use(roles));

-- Only operators read the documents that hold addresses and credential names, or past versions, whose roles may differ.
drop policy if exists p8_read on p8_core.definition_versions;
create policy p8_read on p8_core.definition_versions for select to p8_caller using (
  (select p8.can('definitions.write'))
  or kind not in ('model', 'toolserver') and exists (
    select from p8_core.definitions d
    where (d.kind, d.name, d.version_id) = (definition_versions.kind, definition_versions.name, definition_versions.id)
  )
);

drop policy if exists p8_read on p8_core.tools;
create policy p8_read on p8_core.tools for select to p8_caller
using (server in (select d.name from p8_core.definitions d where d.kind = 'toolserver'));

grant select on p8_core.definitions, p8_core.definition_versions to p8_caller;
grant select (name, server, operation, description, parameters, writes) on p8_core.tools to p8_caller;

create or replace function p8_core.list_definitions(_limit int, _kind text default null, _after text default '')
returns json
language sql stable as $$
  with page as (
    select kind, name, version, owner, place
    from (
      select kind, name, current_version as version, null::uuid as owner from p8_core.definitions
      union all
      select 'schedule', name, version, nullif(owner_id, (select p8.user_id())) from p8_core.schedules
    ) visible, concat_ws('/', kind collate "C", name, owner) as place
    where kind = coalesce(_kind, kind) and place > _after
    order by place
    limit _limit + 1
  )
  select p8_core.page(
    array_agg(json_strip_nulls(json_build_object('kind', kind, 'name', name, 'version', version, 'owner', owner))),
    array_agg(place), _limit
  )
  from page
$$;

create or replace function p8_core.get_definition(_kind text, _name text, _version int default null) returns json
language plpgsql stable as $$
declare
  definition json;
begin
  select json_build_object(
    'kind', d.kind, 'name', d.name, 'version', coalesce(v.version, d.current_version), 'document', v.document,
    'versions', array(
      select json_build_object('version', past.version, 'created_at', past.created_at)
      from p8_core.definition_versions past
      where (past.kind, past.name) = (d.kind, d.name)
      order by past.version desc
    ),
    'tools', array(
      select json_build_object('name', t.name, 'description', t.description, 'writes', t.writes)
      from p8_core.tools t
      where d.kind = 'toolserver' and t.server = d.name
      order by t.name
    )
  ) into definition
  from p8_core.definitions d
  left join p8_core.definition_versions v
    on (v.kind, v.name, v.version) = (d.kind, d.name, coalesce(_version, d.current_version))
  where (d.kind, d.name) = (_kind, _name) and (_version is null or v.id is not null);

  if definition is null then
    perform p8_core.refuse(404, format('there is no %s "%s"%s', _kind, _name, ' with version ' || _version));
  end if;
  return definition;
end $$;

grant execute on function p8_core.list_definitions, p8_core.get_definition to p8_api;
