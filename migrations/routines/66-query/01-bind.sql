-- A step's references may have given any JSON. A term is text, a number or a row with a name, or an array of those.
create or replace function p8_core.bound_terms(_terms jsonb) returns text[]
language plpgsql as $$
declare
  term jsonb;
  terms text[] := '{}';
begin
  for term in select jsonb_path_query(_terms, 'lax $[*][*]') loop
    if jsonb_typeof(coalesce(term -> 'name', term)) not in ('string', 'number') then
      perform p8_core.refuse(400, format('%s is not text, a number or a row with a name; refer to one of those', left(term::text, 100)));
    end if;
    terms := array_append(terms, coalesce(term -> 'name', term) #>> '{}');
  end loop;
  return terms;
end $$;

-- Checks the values of a parsed query (packages/p8ql/modes.ts) for what the parser could not see behind a reference.
-- A modifier whose value is null takes its default.
create or replace function p8_core.bound_query(_query jsonb) returns jsonb
language plpgsql as $$
declare
  terms text[] := p8_core.bound_terms(_query -> 'terms');
  modifier text;
begin
  if _query ->> 'mode' not in ('LOOKUP', 'RELEVANCE', 'PATH') and cardinality(terms) <> jsonb_array_length(_query -> 'terms') then
    perform p8_core.refuse(400, format('%s takes one text, and was given %s; refer to one member, such as .0', _query ->> 'mode', cardinality(terms)));
  end if;
  foreach modifier in array '{depth, limit}'::text[] loop
    if _query ->> modifier !~ '^\d{1,9}(\.0+)?$' then
      perform p8_core.refuse(400, format('%s needs a small whole number, and was given %s', upper(modifier), left(_query ->> modifier, 100)));
    end if;
    _query := _query || jsonb_build_object(modifier, (_query ->> modifier)::numeric);
  end loop;
  if jsonb_typeof(_query -> 'type') in ('array', 'object') then
    perform p8_core.refuse(400, format('TYPE needs the name of one relation, and was given %s', left(_query ->> 'type', 100)));
  end if;
  return _query || jsonb_build_object('terms', terms);
end $$;

grant execute on function p8_core.bound_terms, p8_core.bound_query to p8_runner;
