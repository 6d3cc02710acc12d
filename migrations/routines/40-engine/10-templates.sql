-- What a reference points into. SQL null when there is nothing.
create or replace function p8_core.reference_source(_reference jsonb, _run p8_core.runs, _last jsonb) returns jsonb
language plpgsql stable as $$
declare
  step int := _reference -> 'step_no';
begin
  case _reference ->> 'source'
    when 'input' then
      return _run.input;
    when 'result' then
      return (select result from p8_core.step_results where run_id = _run.id and step_no = step and item = -1);
    when 'response' then
      return (select response from p8_core.step_results where run_id = _run.id and step_no = step and item = -1);
    when 'idempotency_key' then
      return to_jsonb(p8_core.idempotency_key(_run.id, step, -1));
    when 'run' then
      return jsonb_strip_nulls(jsonb_build_object('id', _run.id, 'scheduled_at', _run.scheduled_at));
    when 'last' then
      return _last;
    when 'user' then
      return (
        select jsonb_build_object('id', u.id, 'name', u.name, 'tenant', t.name)
        from p8_core.users u join p8_core.tenants t on t.id = u.tenant_id
        where u.id = _run.owner_id
      );
  end case;
end $$;

-- A reference's value as a piece of JSON text. SQL null when it is missing.
create or replace function p8_core.reference_text(_reference jsonb, _source jsonb) returns text
language plpgsql immutable as $$
declare
  value jsonb := _source;
  quoted text;
begin
  for depth in 0 .. jsonb_array_length(_reference -> 'path') - 1 loop
    value := value #> array[_reference -> 'path' ->> depth];
  end loop;
  if _reference ? 'default' and coalesce(value = 'null', true) then
    value := _reference -> 'default';
  end if;
  if not (_reference -> 'as_text')::boolean then
    return value::text;
  end if;
  quoted := case when jsonb_typeof(value) = 'string' then value::text else to_json(value::text)::text end;
  return substr(quoted, 2, length(quoted) - 2);
end $$;

-- A template's JSON text for each item, or why there is none. What the items share is resolved once.
create or replace function p8_core.render_each(
  _template jsonb, _run p8_core.runs, _step_no int, _items int[], _last jsonb default null
) returns table (item int, rendered text, error text)
language plpgsql stable as $$
declare
  max_bytes constant int := 5 * 1024 * 1024;
  too_large constant text := 'its input is over the limit of 5 MB';
  no_value constant text := '{{%s}} has no value';
  pieces text[] := '{}';
  item_places int[] := '{}';
  piece jsonb;
  place int;
  shared_bytes bigint := 0;
  shared_error text;
  bytes bigint;
  item_value jsonb;
begin
  for place in 0 .. coalesce(jsonb_array_length(_template), 0) - 1 loop
    piece := _template -> place;
    if jsonb_typeof(piece) = 'string' then
      pieces[place] := piece #>> '{}';
    elsif piece ->> 'source' in ('item', 'index') then
      pieces[place] := '';
      item_places := array_append(item_places, place);
    else
      pieces[place] := p8_core.reference_text(piece, p8_core.reference_source(piece, _run, _last));
    end if;
    shared_bytes := shared_bytes + octet_length(pieces[place]);
    shared_error := case
      when pieces[place] is null then format(no_value, btrim(piece ->> 'label', '{} '))
      when shared_bytes > max_bytes then too_large
    end;
    exit when shared_error is not null;
  end loop;

  foreach item in array _items loop
    error := shared_error;
    bytes := shared_bytes;
    if item_places <> '{}' then
      select m.value into item_value from p8_core.matrix_items m
      where m.run_id = _run.id and m.step_no = _step_no and m.item = render_each.item;
    end if;
    foreach place in array item_places loop
      exit when error is not null;
      piece := _template -> place;
      pieces[place] := p8_core.reference_text(piece, case when piece ->> 'source' = 'index' then to_jsonb(item) else item_value end);
      bytes := bytes + octet_length(pieces[place]);
      error := case
        when pieces[place] is null then format(no_value, btrim(piece ->> 'label', '{} '))
        when bytes > max_bytes then too_large
      end;
    end loop;
    rendered := case when error is null then coalesce(nullif(array_to_string(pieces, ''), ''), 'null') end;
    return next;
  end loop;
end $$;

create or replace function p8_core.render(
  _template jsonb, _run p8_core.runs, _step_no int, _item int, _last jsonb default null
) returns text
language plpgsql as $$
declare
  json_text text;
  problem text;
begin
  select rendered, error into json_text, problem from p8_core.render_each(_template, _run, _step_no, array[_item], _last);
  if problem is not null then
    perform p8_core.refuse(400, problem);
  end if;
  return json_text;
end $$;
