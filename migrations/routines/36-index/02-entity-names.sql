-- An entity's id, by its agent's name or its table's, in any case. Null if the reader sees no such entity.
create or replace function p8_core.match_entity(_reader p8_core.reader, _name text) returns int
language plpgsql stable as $$
begin
  return (
    select id from p8_core.entities
    where id = any (_reader.entity_ids) and lower(_name) in (lower(name), table_name, 'entities.' || table_name)
    order by name = _name desc
    limit 1
  );
end $$;

create or replace function p8_core.nearest_entities(_reader p8_core.reader, _name text) returns text
language sql stable
return nullif(array_to_string(array(
  select name from unnest((_reader).entity_names) as name order by similarity(name, left(_name, 100)) desc, name limit 20
), ', '), '');

create or replace function p8_core.find_entity(_reader p8_core.reader, _name text) returns int
language plpgsql stable as $$
declare
  id int := coalesce(_reader.entity_ids[array_position(_reader.entity_names, _name)], p8_core.match_entity(_reader, _name));
begin
  if id is null then
    perform p8_core.refuse(400, format('there is no entity "%s"; %s', left(_name, 100), coalesce(
      'write one of ' || p8_core.nearest_entities(_reader, _name), 'an agent with properties has one, and none is open to you'
    )));
  end if;
  return id;
end $$;
