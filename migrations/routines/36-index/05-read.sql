-- Dynamic SQL is planned on every call, which costs more than the read. So p8_core.select_records has a branch for each
-- entity, and is written again whenever one changes. A branch reads its entity's records and keeps those of the others.
create or replace function p8_core.write_select_records() returns void
language plpgsql as $$
declare
  branches text;
begin
  select string_agg(format(
    $sql$when %1$s then rows := array(
      select coalesce(rows[given.ordinality], (
        select json_object(
          'entity': %2$L, 'name': left(%3$s, 10000), 'record': _record.*, 'score': given.score,
          'description': given.description, 'functions': given.functions,
          'depth': given.depth, 'path': given.path, 'edges': given.edges absent on null returning json
        )
        from entities.%4$I t, lateral (select t.id, %5$s, t.owner_id, t.created_at, t.updated_at) _record
        where t.id = case when given.entity_id = %1$s then given.record_id end
      ))
      from unnest($1) with ordinality given
    );$sql$,
    id, name, p8_core.name_expression(entity), table_name,
    (select string_agg(format('t.%I', property ->> 'name'), ', ') from jsonb_array_elements(columns) property)
  ), E'\n') into branches
  from p8_core.entities entity;

  execute format(
    'create or replace function p8_core.select_records(p8_core.candidate[]) returns json[] language plpgsql stable as %L',
    format(
      $sql$#variable_conflict use_variable
      declare
        rows json[] := '{}';
      begin
        for n in 1 .. cardinality($1) loop
          continue when rows[n] is not null;
          case ($1[n]).entity_id %s when null then else end case;
        end loop;
        return rows;
      end$sql$,
      branches
    )
  );
end $$;

select p8_core.write_select_records();
grant execute on function p8_core.select_records to p8_step;

-- For each candidate its row of a reply, or null if the caller does not see it.
-- p8_step owns this, so row-level security applies even when a definer function calls it.
grant usage, create on schema p8_core to p8_step;
set local role p8_step;

drop function if exists p8_core.read_records;
create function p8_core.read_records(_candidates p8_core.candidate[]) returns json[]
language sql stable security definer
set search_path from current
return p8_core.select_records(_candidates);

revoke execute on function p8_core.read_records from public, p8_step;
grant execute on function p8_core.read_records to p8_owner;

set local role p8_owner;
revoke usage, create on schema p8_core from p8_step;
