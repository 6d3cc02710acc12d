-- Stored keys depend on the functions of this file, so their results must never change.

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
create or replace function p8_core.words(_text text) returns table (word text, sort text)
language sql immutable parallel safe as $$
  select word collate "default", sort
  from (
    select case when piece ^@ '=' then substr(piece, 2) else (ts_lexize('english_stem', piece))[1] end,
      case when piece ^@ '=' then 'code' when is_code then 'part' else 'word' end
    from (
      -- A whole code is marked with =, which no token holds.
      select is_code, string_to_table(case when is_code then '=' || token || ' ' else '' end || translate(token, '-_./', '    '), ' ')
      from (
        select match[1], match[1] ~ '[-_./]' and match[1] ~ '[0-9_]'
        from (select regexp_matches(p8_core.plain_text(_text) collate pg_unicode_fast, '[[:alnum:]]+(?:[-_./][[:alnum:]]+)*', 'g')) as matches (match)
        offset 0
      ) as tokens (token, is_code)
    ) as pieces (is_code, piece)
    offset 0
  ) as found (word, sort)
  where word is not null
$$;

create or replace function p8_core.word_key(_tenant_id uuid, _entity_id int, _word text) returns bigint
language sql immutable parallel safe
return hashtextextended(_word collate "C", uuid_hash_extended(_tenant_id, _entity_id));

grant execute on function p8_core.fold, p8_core.name_key to p8_caller;
