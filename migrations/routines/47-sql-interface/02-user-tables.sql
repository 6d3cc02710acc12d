create or replace function p8_core.store_user_table(_relation regclass) returns void
language sql security definer as $$
  insert into p8_core.user_tables values (_relation) on conflict do nothing;
$$;

-- Puts a table of the user's own under the same policies as records, and lets steps name it.
create or replace function p8.share_table(relation regclass, visibility text default 'owner') returns void
language plpgsql set search_path from current as $$
declare
  found_name text;
begin
  if visibility not in ('owner', 'tenant') then
    perform p8_core.refuse(400, 'visibility is owner or tenant');
  end if;
  -- Permissive policies add up, so another one could open the table to every tenant's steps.
  select polname into found_name from pg_policy
  where polrelid = relation and polpermissive and polname not like 'p8\_%'
    and (0 = any (polroles) or exists (select from unnest(polroles) as role where pg_has_role('p8_step', role, 'usage')));
  if found then
    perform p8_core.refuse(400, format('the policy %s on %s applies to steps too; limit it to your own roles first', found_name, relation));
  end if;

  begin
    execute format(
      'alter table %1$s add column if not exists tenant_id uuid, add column if not exists owner_id uuid;
       alter table %1$s alter tenant_id set default p8_core.claimed_id(2), alter tenant_id set not null,
         alter owner_id set default p8_core.claimed_id(1), alter owner_id set not null',
      relation
    );
  exception when not_null_violation then
    perform p8_core.refuse(400, format('%s has rows that belong to nobody; add and fill tenant_id and owner_id (uuid) first', relation));
  end;
  call p8_core.protect(relation, (visibility = 'tenant')::text, true);

  execute format('grant usage on schema %s to p8_caller', (select relnamespace::regnamespace from pg_class where oid = relation));
  for found_name in
    select objid::regclass from pg_depend join pg_class on pg_class.oid = objid
    where classid = 'pg_class'::regclass and refobjid = relation and relkind = 'S'
  loop
    execute format('grant usage on sequence %s to p8_caller', found_name);
  end loop;
  perform p8_core.store_user_table(relation);
end $$;

grant execute on function p8_core.store_user_table, p8.share_table to p8_admin;
