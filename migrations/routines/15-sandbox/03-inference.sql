-- Prepares a statement with these types declared, where nothing can be written, and gives its places' types or its error.
create or replace function p8_core.try_types(_sql text, _declared text[], out types text[], out state text, out error text)
language plpgsql as $$
begin
  set local transaction_read_only = on;
  types := p8_core.parameter_types(_sql, _declared);
  raise sqlstate 'P8200';
exception
  when sqlstate 'P8200' then
    return;
  when others then
    state := sqlstate;
    error := sqlerrm;
end $$;

-- Asks Postgres which type each place in a statement wants, so that a string can meet a uuid or a date without a cast.
-- A place is `text` only if a number could not stand there; where anything can, its type is null, or `any` if
-- Postgres would not take a bare NULL there.
create or replace function p8_core.infer_types(_statement jsonb) returns jsonb
language plpgsql security definer as $$
declare
  -- Each one costs a parse of the whole statement.
  max_probes constant int := 200;
  declared text[] := array(select coalesce(type, 'unknown') from jsonb_array_elements_text(_statement -> 'types') as type);
  sql text := format(_statement ->> 'text', variadic array(select '($' || n || ')' from generate_series(1, cardinality(declared)) n));
  tried record;
  types text[];
  probe text[];
  undecided int;
begin
  perform p8_core.require('data.read');
  loop
    tried := p8_core.try_types(sql, declared);
    exit when tried.state is distinct from '42P18';
    undecided := substring(tried.error from '\$(\d+)');
    exit when declared[undecided] is distinct from 'unknown';
    declared[undecided] := 'text';
  end loop;

  -- After an error it may still run, once the values bring their own types, unless a table or a column is missing.
  types := coalesce(tried.types, array_replace(array_replace(declared, 'unknown', null), 'text', 'any'));
  for place in 1 .. cardinality(types) loop
    continue when types[place] is distinct from 'text';
    probe := declared;
    probe[place] := 'numeric';
    if place > max_probes or (p8_core.try_types(sql, probe)).state is null then
      types[place] := case when declared[place] = 'text' then 'any' end;
    end if;
  end loop;
  if tried.state in ('42P01', '42703', '3F000') then
    return jsonb_build_object('types', types, 'error', tried.error);
  end if;
  return jsonb_build_object('types', types);
end $$;

grant execute on function p8_core.infer_types to p8_runner;
