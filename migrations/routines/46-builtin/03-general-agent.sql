-- The agent that answers when none is named. It is a definition like any other, so applying an agent of that name
-- replaces it, and deleting that one brings this back. An empty digest marks the versions that are stored here.
create or replace function p8_core.define_general_agent() returns void
language plpgsql as $$
declare
  prompt constant text := 'You answer questions and carry out requests. When you need data or an action that you have no '
    'tool for, look for one with help, and activate it. If you cannot find something out, say so rather than guess.';
  -- What its document compiles to.
  agent constant jsonb := jsonb_build_object('name', 'General', 'prompt', prompt) || '{"output": "text", "tools": [], "limit": 10}';
  stored p8_core.definition_versions;
begin
  perform from p8_core.definitions d
  join p8_core.definition_versions v on v.id = d.version_id
  where (d.kind, d.name) = ('agent', 'General') and (v.digest <> '' or v.compiled::jsonb = agent);
  if found then
    return;
  end if;

  insert into p8_core.definition_versions (kind, name, version, document, compiled, digest)
  select 'agent', 'General', coalesce(max(version), 0) + 1,
    json_build_object('kind', 'agent', 'name', 'General', 'description', prompt), agent, ''
  from p8_core.definition_versions
  where (kind, name) = ('agent', 'General')
  returning * into stored;

  insert into p8_core.definitions (kind, name, version_id, current_version, offers, uses)
  values (stored.kind, stored.name, stored.id, stored.version, '{}', '[]')
  on conflict (kind, name) do update set version_id = excluded.version_id, current_version = excluded.current_version;
  perform p8_core.store_lone_step(stored.id, 'turn', 'agent', '{"agent": "General"}', 600);
end $$;

select p8_core.define_general_agent();
