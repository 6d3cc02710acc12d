-- Sends a bound query to its mode's routine. It stands in p8 because steps reach it from the sandbox.
create or replace function p8.run_mode(query jsonb, embedding jsonb default null) returns json
language plpgsql as $$
declare
  terms text[] := array(select jsonb_array_elements_text(query -> 'terms'));
  max_rows int := (query ->> 'limit')::numeric;
  depth int := (query ->> 'depth')::numeric;
begin
  -- A step's names often come from an earlier step's rows, and there may have been none.
  if terms = '{}' and query ->> 'mode' in ('LOOKUP', 'RELEVANCE') then
    return json_build_object('mode', query ->> 'mode', 'rows', terms, 'unresolved', terms, 'truncated', false);
  end if;
  case query ->> 'mode'
    when 'LOOKUP' then return p8.lookup(terms, max_rows, query ? 'fuzzy');
    when 'GRAPH' then return p8.graph(terms[1], depth, query ->> 'type', max_rows);
    when 'RELEVANCE' then return p8.relevance(terms, query ->> 'type', max_rows);
    when 'PATH' then return p8.path(terms, depth, query ->> 'type', max_rows);
    when 'TEXT' then return p8.text_search(terms[1], query ->> 'from', max_rows);
    when 'SEMANTIC' then return p8.semantic(embedding, query ->> 'from', query ->> 'using', max_rows);
    when 'SEARCH' then return p8.search(terms[1], embedding, query ->> 'from', query ->> 'using', max_rows);
    when 'SCHEMA' then return p8.schema(terms[1]);
  end case;
end $$;

create or replace function p8_core.query_mode(_query jsonb, _embedding jsonb default null, _entities jsonb default null)
returns json
language plpgsql as $$
begin
  perform p8_core.narrow(_entities);
  return p8.run_mode(p8_core.bound_query(_query), _embedding);
end $$;

-- What SEMANTIC or SEARCH has to embed, and with which model. A query that would be refused costs no model call.
create or replace function p8_core.text_to_embed(_query jsonb, _entities jsonb default null) returns json
language plpgsql as $$
declare
  text text := p8_core.bound_query(_query) -> 'terms' ->> 0;
begin
  perform p8_core.narrow(_entities);
  return json_build_object('text', text, 'model', p8_core.query_model(_query ->> 'from', _query ->> 'using'));
end $$;

grant execute on function p8.run_mode to p8_step, p8_runner;
grant execute on function p8_core.query_mode, p8_core.text_to_embed to p8_runner;
