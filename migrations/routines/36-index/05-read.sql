-- Dynamic SQL is planned on every call, which costs more than the read. So p8_core.select_records has a branch for each
-- entity, and is written again whenever one changes. It stops after 16 MB, far more than a reply holds.
create or replace function p8_core.write_select_records() returns void
language plpgsql as $$
declare
  branches text;
begin
  select string_agg(format(
    'when %s then open records no scroll for
       select (
         select to_json(r.*) from (
           select t.id, %s, t.owner_id, t.created_at, t.updated_at from entities.%I t where t.id = wanted.id
         ) r
       ), wanted.id from unnest($2) as wanted (id);',
    id, (select string_agg(format('t.%I', property ->> 'name'), ', ') from jsonb_array_elements(columns) property), table_name
  ), E'\n') into branches
  from p8_core.entities;

  execute format(
    'create or replace function p8_core.select_records(int, uuid[]) returns table (record_id uuid, record json)
     language plpgsql stable as %L',
    format(
      'declare
         records refcursor;
         bytes bigint := 0;
       begin
         case $1 %s when null then else return; end case;
         while bytes < 16000000 loop
           fetch records into record, record_id;
           exit when not found;
           bytes := bytes + coalesce(pg_column_size(record), 0);
           return next;
         end loop;
         close records;
       end',
      branches
    )
  );
end $$;

select p8_core.write_select_records();
grant execute on function p8_core.select_records to p8_step;

-- A row for each id, in order, whose record is null if the caller does not see it.
-- p8_step owns this, so row-level security applies even when a definer function calls it.
grant usage, create on schema p8_core to p8_step;
set local role p8_step;

drop function if exists p8_core.read_records;
create function p8_core.read_records(_entity_id int, _ids uuid[]) returns table (record_id uuid, record json)
language sql stable security definer rows 10
set search_path from current
begin atomic
  select * from p8_core.select_records(_entity_id, _ids);
end;

revoke execute on function p8_core.read_records from public, p8_step;
grant execute on function p8_core.read_records to p8_owner;

set local role p8_owner;
revoke usage, create on schema p8_core from p8_step;
