-- What a reference to anything but the input or the item points into. SQL null when there is nothing.
create or replace function p8_core.reference_source(_reference jsonb, _run p8_core.runs, _last jsonb) returns jsonb
language plpgsql stable as $$
declare
  step int := _reference -> 'step_no';
begin
  case _reference ->> 'source'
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

-- A template's JSON text, or why there is none. It reads the item's value unless it is given it.
create or replace function p8_core.try_render(
  _template jsonb, _run p8_core.runs, _step_no int, _item int, _last jsonb default null, _item_value jsonb default null
) returns p8_core.rendering
language plpgsql stable as $$
declare
  pieces text[] := '{}';
  piece jsonb;
  json_text text;
  bytes bigint := 0;
begin
  for place in 0 .. coalesce(jsonb_array_length(_template), 0) - 1 loop
    piece := _template -> place;
    if jsonb_typeof(piece) = 'string' then
      json_text := piece #>> '{}';
    elsif piece ->> 'source' = 'item' then
      if _item_value is null then
        select value into _item_value from p8_core.matrix_items where run_id = _run.id and step_no = _step_no and item = _item;
      end if;
      json_text := p8_core.reference_text(piece, _item_value);
    else
      json_text := p8_core.reference_text(piece, case piece ->> 'source'
        when 'input' then _run.input when 'index' then to_jsonb(_item) else p8_core.reference_source(piece, _run, _last)
      end);
    end if;

    bytes := bytes + octet_length(json_text);
    if json_text is null then
      return (null, format('{{%s}} has no value', btrim(piece ->> 'label', '{} ')))::p8_core.rendering;
    elsif bytes > 5 * 1024 * 1024 then
      return (null, 'its input is over the limit of 5 MB')::p8_core.rendering;
    end if;
    pieces := array_append(pieces, json_text);
  end loop;
  return (coalesce(nullif(array_to_string(pieces, ''), ''), 'null'), null)::p8_core.rendering;
end $$;

create or replace function p8_core.render(
  _template jsonb, _run p8_core.runs, _step_no int, _item int, _last jsonb default null
) returns text
language plpgsql as $$
declare
  tried p8_core.rendering := p8_core.try_render(_template, _run, _step_no, _item, _last);
begin
  if tried.error is not null then
    perform p8_core.refuse(400, tried.error);
  end if;
  return tried.rendered;
end $$;

-- The template with what a matrix's children share filled in, so that a large result is read once for all of them.
-- A value that is missing, or large in itself, is left for each child to meet.
create or replace function p8_core.fill_shared(_template jsonb, _run p8_core.runs) returns jsonb
language plpgsql stable as $$
begin
  return (
    select jsonb_agg(case when octet_length(json_text) < 10000 then to_jsonb(json_text) else piece end order by place)
    from jsonb_array_elements(_template) with ordinality as given (piece, place), lateral (
      select case when piece ->> 'source' not in ('item', 'index', 'input')
        then p8_core.reference_text(piece, p8_core.reference_source(piece, _run, null))
      end
      offset 0
    ) as resolved (json_text)
  );
end $$;
