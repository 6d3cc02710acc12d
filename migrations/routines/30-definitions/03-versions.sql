-- jsonb has one order of keys. A step's input is text in the author's order, and follows from the document anyway.
create or replace function p8_core.digest_of(_definition p8_core.compiled_definition) returns bytea
language sql stable
return sha256(convert_to(jsonb_build_array(
  _definition.document::jsonb,
  _definition.compiled::jsonb,
  array(select step - 'input' from jsonb_array_elements(_definition.steps) step),
  (select jsonb_object_agg(tool ->> 'name', tool) from jsonb_array_elements(_definition.tools::jsonb) tool)
)::text, 'utf8'));

-- Adds a version unless the current one is the same. Gives the item of an apply's reply.
create or replace function p8_core.store_version(_new p8_core.compiled_definition) returns json
language plpgsql as $$
declare
  new_digest bytea := p8_core.digest_of(_new);
  stored p8_core.definition_versions;
begin
  select v.id, v.version into stored.id, stored.version
  from p8_core.definitions d
  join p8_core.definition_versions v on v.id = d.version_id
  where (d.kind, d.name, v.digest) = (_new.kind, _new.name, new_digest);
  if found then
    return json_build_object('kind', _new.kind, 'name', _new.name, 'version', stored.version, 'changed', false);
  end if;

  -- A name that was deleted goes on counting, since its runs still refer to the old numbers.
  insert into p8_core.definition_versions (kind, name, version, document, compiled, digest)
  select _new.kind, _new.name, coalesce(max(version), 0) + 1, _new.document, _new.compiled, new_digest
  from p8_core.definition_versions
  where (kind, name) = (_new.kind, _new.name)
  returning id, version into stored.id, stored.version;

  insert into p8_core.definitions (kind, name, version_id, current_version, roles, offers, uses)
  values (_new.kind, _new.name, stored.id, stored.version, _new.roles, _new.offers, _new.uses)
  on conflict (kind, name) do update
  set (version_id, current_version, roles, offers, uses)
    = (excluded.version_id, excluded.current_version, excluded.roles, excluded.offers, excluded.uses);

  perform p8_core.store_steps(stored.id, _new.steps);
  if _new.kind = 'agent' then
    perform p8_core.store_delegates(_new.name, _new.compiled -> 'delegates');
  elsif _new.kind = 'toolserver' then
    delete from p8_core.tools where server = _new.name;
    insert into p8_core.tools select * from json_populate_recordset(null::p8_core.tools, _new.tools);
  end if;
  return json_build_object('kind', _new.kind, 'name', _new.name, 'version', stored.version, 'changed', true);
end $$;
