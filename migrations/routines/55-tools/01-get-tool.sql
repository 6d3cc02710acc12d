-- A tool with its server, read together so that they are of one apply. Null when there is none, or the server's
-- roles shut the caller out.
create or replace function p8_core.get_tool(_name text) returns json
language plpgsql stable security definer as $$
begin
  return (
    select json_build_object('tool', to_json(tool), 'server', version.compiled)
    from p8_core.tools tool
    join p8_core.definitions server on server.kind = 'toolserver' and server.name = tool.server
    join p8_core.definition_versions version on version.id = server.version_id
    where tool.name = _name and p8_core.may_use(server.roles)
  );
end $$;

grant execute on function p8_core.get_tool to p8_runner;
