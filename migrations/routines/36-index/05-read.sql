-- Dynamic SQL is planned on every call, which costs more than the read. So p8_core.select_records has a branch for each
-- entity, and is written again whenever one changes. A branch reads its entity's records and keeps those of the others.
create or replace function p8_core.write_select_records() returns void
language plpgsql as $$
declare
  branches text;
begin
  select string_agg(format(
    'when %1$s then records := array(
       select coalesce(wanted.record, (
         select concat(''"name":'', to_json(%4$s), '',"record":'', row_to_json(r.*)) from (
           select t.id, %2$s, t.owner_id, t.created_at, t.updated_at from entities.%3$I t
           where t.id = case when (wanted.candidate).entity_id = %1$s then (wanted.candidate).record_id end
         ) r
       ))
       from (select unnest($1), unnest(records)) as wanted (candidate, record)
     );',
    id, (select string_agg(format('t.%I', property ->> 'name'), ', ') from jsonb_array_elements(columns) property), table_name,
    case when columns @> '[{"name": "name", "type": "text"}]' then $sql$left(coalesce(r.name, ''), 10000)$sql$ else $sql$''::text$sql$ end
  ), E'\n') into branches
  from p8_core.entities;

  execute format(
    'create or replace function p8_core.select_records(p8_core.candidate[]) returns text[] language plpgsql stable as %L',
    format(
      '#variable_conflict use_variable
       declare
         records text[] := array_fill(null::text, array[cardinality($1)]);
       begin
         for n in 1 .. cardinality($1) loop
           continue when records[n] is not null;
           case ($1[n]).entity_id %s when null then else end case;
         end loop;
         return records;
       end',
      branches
    )
  );
end $$;

select p8_core.write_select_records();
grant execute on function p8_core.select_records to p8_step;

-- For each candidate, `"name":…,"record":…` as part of a JSON object, or null if the caller does not see it. The name is
-- empty unless a text column has it.
-- p8_step owns this, so row-level security applies even when a definer function calls it.
grant usage, create on schema p8_core to p8_step;
set local role p8_step;

drop function if exists p8_core.read_records;
create function p8_core.read_records(_candidates p8_core.candidate[]) returns text[]
language sql stable security definer
set search_path from current
return p8_core.select_records(_candidates);

revoke execute on function p8_core.read_records from public, p8_step;
grant execute on function p8_core.read_records to p8_owner;

set local role p8_owner;
revoke usage, create on schema p8_core from p8_step;
