-- Takes an array of edges, or one, and refuses them all at the first fault.
create or replace function p8_core.given_edges(_tenant_id uuid, _edges jsonb)
returns table (n bigint, from_key bigint, to_key bigint, from_name text, to_name text, relation text, shared boolean)
language plpgsql stable as $$
declare
  batch jsonb := case jsonb_typeof(_edges) when 'array' then _edges else jsonb_build_array(_edges) end;
  longest constant jsonb := '{"from": 4096, "relation": 200, "to": 4096}';
begin
  perform p8_core.refuse(400, format('%s (edge %s)', fault, given.n))
  from jsonb_array_elements(batch) with ordinality as given (edge, n), coalesce(
    case when jsonb_typeof(edge) <> 'object' then 'an edge must be a JSON object with from, relation and to' end,
    (
      select min(left(field, 100)) || ': is not known here; use from, relation, to, visibility'
      from jsonb_object_keys(edge - '{from, relation, to, visibility}'::text[]) as field
    ),
    (
      select min(key || case
        when jsonb_typeof(edge -> key) is distinct from 'string' or edge ->> key !~ '\S' then ': must be text that is not empty'
        when length(edge ->> key) > value::int then format(': must have at most %s characters', value)
      end)
      from jsonb_each(longest)
    ),
    case when edge ->> 'visibility' not in ('owner', 'tenant') then 'visibility: must be owner or tenant' end
  ) as fault
  where fault is not null;

  return query
  select given.n, p8_core.name_key(_tenant_id, edge ->> 'from'), p8_core.name_key(_tenant_id, edge ->> 'to'),
    edge ->> 'from', edge ->> 'to', btrim(edge ->> 'relation'), edge @> '{"visibility": "tenant"}'
  from jsonb_array_elements(batch) with ordinality as given (edge, n);
end $$;

-- Each user's edges are their own, so that saving one tells nothing of a colleague's. The last duplicate wins.
create or replace function p8.save_edges(edges jsonb) returns integer
language plpgsql security definer
set enable_seqscan = off set enable_bitmapscan = off set jit = off
as $$
declare
  caller p8_core.identity := p8_core.require('data.write');
  saved integer;
begin
  -- Rows are written in the order of their keys, so that two batches cannot deadlock.
  with wanted as (
    select distinct on (from_key, to_key, p8_core.fold(relation)) *
    from p8_core.given_edges(caller.tenant_id, edges)
    order by from_key, to_key, p8_core.fold(relation), n desc
  ), written as (
    insert into p8_core.edges as stored (tenant_id, owner_id, from_key, to_key, from_name, to_name, shared, relation)
    select caller.tenant_id, caller.user_id, from_key, to_key, from_name, to_name, shared, coalesce((
      -- A relation in another case is the same edge.
      select min(e.relation) from p8_core.edges e
      where (e.from_key, e.to_key, e.owner_id) = (wanted.from_key, wanted.to_key, caller.user_id)
        and e.record_id is null and p8_core.fold(e.relation) = p8_core.fold(wanted.relation)
    ), relation)
    from wanted
    on conflict (from_key, to_key, relation, owner_id) where record_id is null
    do update set shared = excluded.shared where stored.shared <> excluded.shared
  )
  select count(*) into saved from wanted;
  return saved;
end $$;

create or replace function p8_core.save_edges(_edges jsonb) returns integer
language sql
return p8.save_edges(_edges);

grant execute on function p8.save_edges to p8_caller;
grant execute on function p8_core.save_edges to p8_api;
