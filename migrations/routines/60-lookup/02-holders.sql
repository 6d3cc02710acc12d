-- A word is followed to this many records. Past that it is common, and weighs the least.
create or replace function p8_core.text_sample() returns int
language sql immutable
return 1001;

-- The visible texts that hold all of these words.
create or replace function p8_core.texts_with(_reader p8_core.reader, _all bigint[])
returns table (place tid, record_id uuid, words bigint[])
language sql stable as $$
  select ctid, record_id, words from p8_core.texts where words @> _all and p8_core.sees(_reader, entity_id, tenant_id, owner_id)
$$;

-- A sample for each common word may miss the texts that hold several. This finds those with all, or else with any two.
create or replace function p8_core.texts_with_several(
  _reader p8_core.reader, _common bigint[], _limit int, out places tid[], out notes text[]
)
language plpgsql stable as $$
declare
  share int := 20000 / (cardinality(_common) - 1);
  holders tid[];
begin
  places := array(select place from p8_core.texts_with(_reader, _common) limit p8_core.text_sample());
  if cardinality(places) < _limit and cardinality(_common) > 2 then
    for n in 1 .. cardinality(_common) - 1 loop
      holders := array(select place from p8_core.texts_with(_reader, _common[n:n]) where words && _common[n + 1:] limit share);
      places := places || holders;
      if cardinality(holders) = share then
        notes := array['So many records hold these words that only a sample was ranked; add a rarer word.'];
      end if;
    end loop;
  end if;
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
