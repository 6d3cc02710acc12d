-- Stored keys depend on the functions of this file, so their results must never change.

-- The SQL for the name of the record `t`: its `name`, else its key if that is one property, else its id. Values read as
-- they do in JSON, and times in UTC.
create or replace function p8_core.name_expression(_entity p8_core.entities) returns text
language plpgsql immutable as $$
begin
  return concat('coalesce(', (
    select string_agg(format(use, format(case type
      when 'text' then 't.%I'
      when 'timestamptz' then $sql$regexp_replace(to_jsonb(t.%I at time zone 'UTC') #>> '{}', '(T[0-9:.]+)', '\1+00:00')$sql$
      else $sql$to_jsonb(t.%I) #>> '{}'$sql$
    end, name)), '' order by place)
    from (values (1, 'name', $sql$nullif(%s, ''), $sql$), (2, case cardinality(_entity.key) when 1 then _entity.key[1] end, '%s, '))
      as source (place, name, use)
    join jsonb_to_recordset(_entity.columns) as property (name text, type text) using (name)
  ), 't.id::text)');
end $$;

-- The same for names that differ only in case, in Unicode form or in the spaces around them.
-- normalize takes quadratic time over a run of combining marks, so very long runs beyond ASCII are broken up first.
create or replace function p8_core.fold(_text text) returns text
language sql immutable parallel safe
return casefold(btrim(normalize(
  case when octet_length(_text) < 500 then _text else regexp_replace(_text, '[^\u0001-\u007f]{250}', '\& ', 'g') end, nfkc
), E' \t\r\n') collate pg_unicode_fast);

-- Names of any length index small, and no two tenants share an entry.
create or replace function p8_core.name_key(_tenant_id uuid, _name text) returns bigint
language sql immutable parallel safe
return hashtextextended(p8_core.fold(_name) collate "C", uuid_hash_extended(_tenant_id, 0));

-- Text without case or accents. In scripts that put no space between words, each character stands as one.
create or replace function p8_core.plain_text(_text text) returns text
language plpgsql immutable parallel safe as $$
begin
  if octet_length(_text) = length(_text) then
    return lower(_text collate "C");
  end if;
  return regexp_replace(
    normalize(regexp_replace(normalize(p8_core.fold(_text), nfd), '[\u0300-\u036f]', '', 'g'), nfc),
    '[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]', ' \& ', 'g'
  );
end $$;

-- The stem of each word, without English stop words. A code such as zx-4471-b comes both whole and in parts.
create or replace function p8_core.words(_text text) returns p8_core.term[]
language plpgsql immutable parallel safe as $$
declare
  token text;
  parts text[];
  sort text;
  part text;
  stem text;
  terms p8_core.term[] := '{}';
begin
  -- One of -_./ between letters or digits keeps them in a token.
  foreach token in array regexp_split_to_array(
    p8_core.plain_text(coalesce(_text, '')) collate pg_unicode_fast, '[^[:alnum:]]{2,}|[^-_./[:alnum:]]|^[-_./]|[-_./]$'
  ) loop
    parts := string_to_array(translate(token, '_./', '---'), '-');
    sort := case when parts[2] is not null and token ~ '[0-9_]' then 'part' else 'word' end;
    if sort = 'part' then
      terms := array_append(terms, (token, 'code')::p8_core.term);
    end if;
    foreach part in array parts loop
      stem := (ts_lexize('english_stem', part))[1];
      continue when stem is null;
      terms := array_append(terms, (stem, sort)::p8_core.term);
    end loop;
  end loop;
  return terms;
end $$;

create or replace function p8_core.word_key(_tenant_id uuid, _entity_id int, _word text) returns bigint
language sql immutable parallel safe
return hashtextextended(_word collate "C", uuid_hash_extended(_tenant_id, _entity_id));

grant execute on function p8_core.fold, p8_core.name_key to p8_caller;
