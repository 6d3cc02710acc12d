-- Cuts text into chunks of at most 2,000 characters, which is 8,000 bytes, and so under OpenAI's 8,192 tokens in any
-- script. Each starts with the last words of the one before. The words themselves decide where a cut falls, so after
-- an edit the cuts soon fall where they did, and the chunks beyond keep their vectors.
create or replace function p8_core.cut_text(_text text) returns setof text
language plpgsql immutable strict as $$
declare
  word text;
  previous text := '';
  chunk text := '';
  added int := 0;
begin
  if length(_text) <= 2000 then
    return next _text;
    return;
  end if;
  -- A bounded pattern is seven times slower, so only a word that is too long meets one.
  for word in
    select unnest(case when length(match[1]) <= 64 then match else array(select (regexp_matches(match[1], '.{1,64}', 'g'))[1]) end)
    from regexp_matches(_text collate "C", '[^\s、。，]+[\s、。，]?', 'g') as match
  loop
    chunk := chunk || word;
    added := added + length(word);
    if added > 1700 or added > 800 and hashtext((previous || word) collate "C") % 48 = 0 then
      return next chunk;
      chunk := regexp_replace(right(chunk, 200), '^\S{0,64}\s', '');
      added := 0;
    end if;
    previous := word;
  end loop;
  if added > 0 then
    return next chunk;
  end if;
end $$;

-- A record's chunks, each once. Blank text, as JavaScript's trim() has it, is not sent to a model.
create or replace function p8_core.chunks(_texts text[]) returns table (hash uuid, chunk text)
language sql immutable as $$
  select distinct on (1) p8_core.record_key(chunk), chunk
  from unnest(_texts) as whole, p8_core.cut_text(whole) as chunk
  where chunk ~ '[^\s\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]'
$$;

-- The SQL for the embedded texts of a row with this alias.
create or replace function p8_core.embedded_texts(_embedded p8_core.embedded_entities, _alias text) returns text
language sql stable
return (select format('array[%s]', string_agg(format('%I.%I::text', _alias, name), ', ')) from unnest(_embedded.columns) as name);

create or replace function p8_core.vector_table(_space_id int) returns text
language sql immutable
return 'p8_core.vectors_' || _space_id::text;
