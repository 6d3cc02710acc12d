-- A word's holders are counted up to this. Past that it is common, and weighs the least.
create or replace function p8_core.text_sample() returns int
language sql immutable
return 1001;

-- The visible texts that hold all of these words.
create or replace function p8_core.texts_with(_reader p8_core.reader, _all bigint[])
returns table (place tid, record_id uuid, words bigint[])
language sql stable as $$
  select ctid, record_id, words from p8_core.texts where words @> _all and p8_core.sees(_reader, entity_id, tenant_id, owner_id)
$$;

-- Where the texts are that can reach a page by these words alone, which weigh the same: those that hold them all if that
-- fills it, and otherwise those that hold any.
create or replace function p8_core.fullest_texts(_reader p8_core.reader, _words bigint[], _limit int) returns tid[]
language plpgsql stable as $$
declare
  places tid[] := array(select place from p8_core.texts_with(_reader, _words));
begin
  if cardinality(places) >= _limit then
    return places;
  end if;
  return array(select ctid from p8_core.texts where words && _words and p8_core.sees(_reader, entity_id, tenant_id, owner_id));
end $$;

-- Where the texts are that can score `_to_beat`, which those that hold only the lightest words cannot. Word n's holders
-- are in `_places`, after `_ends[n]` and up to `_ends[n + 1]`.
create or replace function p8_core.contending_texts(_places tid[], _ends int[], _weights float8[], _to_beat float8) returns tid[]
language plpgsql immutable as $$
begin
  return array(
    select unnest(_places[_ends[n] + 1:_ends[n + 1]])
    from (select n, sum(weight) over (order by weight, n) as up_to_here from unnest(_weights) with ordinality as word (weight, n)) words
    where up_to_here + 0.5 >= _to_beat
  );
end $$;
