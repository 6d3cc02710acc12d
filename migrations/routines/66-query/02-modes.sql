-- Sends a bound query to its mode's routine. It stands in p8 because steps reach it from the sandbox.
create or replace function p8.run_mode(query jsonb, embedding text default null) returns json
language plpgsql as $$
declare
  max_rows int := (query -> 'limit')::int;
begin
  case query ->> 'mode'
    when 'LOOKUP' then return p8.lookup(json_query(query, '$.terms' returning text[]), max_rows, query ? 'fuzzy');
    when 'TEXT' then return p8.text_search(query #>> '{terms, 0}', query ->> 'from', max_rows);
    when 'SEMANTIC' then return p8.semantic(embedding, query ->> 'from', query ->> 'using', max_rows, (query -> 'space')::int);
    when 'SEARCH' then return p8.search(query #>> '{terms, 0}', embedding, query ->> 'from', query ->> 'using', max_rows, (query -> 'space')::int);
    when 'GRAPH' then return p8.graph(query #>> '{terms, 0}', (query -> 'depth')::int, query ->> 'type', max_rows);
    when 'RELEVANCE' then return p8.relevance(json_query(query, '$.terms' returning text[]), query ->> 'type', max_rows);
    when 'PATH' then return p8.path(json_query(query, '$.terms' returning text[]), (query -> 'depth')::int, query ->> 'type', max_rows);
    when 'SCHEMA' then return p8.schema(query #>> '{terms, 0}');
  end case;
end $$;

-- For a query that came whole from the parser, or from p8_core.query_to_embed.
create or replace function p8_core.query_mode(_query jsonb, _embedding text default null, _entities jsonb default null)
returns json
language sql
return case when _entities is null or p8_core.narrow(_entities) is not null then p8.run_mode(_query, _embedding) end;

-- A SEMANTIC or SEARCH query, bound, and the model to embed its text with. One that would be refused costs no model call.
create or replace function p8_core.query_to_embed(_query jsonb, _entities jsonb default null) returns json
language plpgsql as $$
declare
  query jsonb := p8_core.bound_query(_query);
begin
  perform p8_core.narrow(_entities);
  return json_build_object('query', query, 'model', p8_core.query_model(query ->> 'from', query ->> 'using'));
end $$;

grant execute on function p8.run_mode to p8_step, p8_runner;
grant execute on function p8_core.query_mode, p8_core.query_to_embed to p8_runner;
