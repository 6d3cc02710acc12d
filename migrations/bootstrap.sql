-- What has to exist before p8_owner can take over. It runs with the migrator's own rights, every time.

do $$
declare
  role_name text;
  membership record;
begin
  if current_setting('server_version_num')::int < 180000 then
    raise exception 'Postgres 18 or later is needed, and this server is %', current_setting('server_version');
  end if;

  foreach role_name in array array[
    'p8_owner', 'p8_admin', 'p8_caller', 'p8_step', 'p8_client',
    'p8_relay', 'p8_runner', 'p8_api', 'p8_tick', 'p8_dead_letter'
  ] loop
    if to_regrole(role_name) is null then
      execute format('create role %I nologin', role_name);
    end if;
  end loop;

  for membership in
    select * from (values
      ('p8_caller', 'p8_step'), ('p8_caller', 'p8_client'), ('p8_caller', 'p8_runner'), ('p8_runner', 'p8_api'),
      ('p8_relay', 'p8_runner'), ('p8_relay', 'p8_tick'), ('p8_relay', 'p8_dead_letter'),
      ('p8_caller', 'p8_admin'), ('p8_admin', current_user::text)
    ) as wanted (granted, member)
    where not pg_has_role(member, granted, 'usage')
  loop
    execute format('grant %I to %I', membership.granted, membership.member);
  end loop;

  -- The migrator can become these two, but does not carry their rights around.
  foreach role_name in array array['p8_owner', 'p8_step'] loop
    if not pg_has_role(role_name, 'set') then
      execute format('grant %I to current_user with inherit false, set true', role_name);
    end if;
  end loop;

  -- A temporary table could outlive the step that made it. A copied or restored database gets this right back.
  if has_database_privilege('public', current_database(), 'temporary') then
    execute format('revoke temporary on database %I from public', current_database());
  end if;

  if to_regnamespace('p8_core') is null then
    create schema p8 authorization p8_owner;
    create schema p8_core authorization p8_owner;
    create schema entities authorization p8_owner;
    create schema if not exists extensions;
    grant usage on schema extensions to public;
    create extension if not exists vector schema extensions;
    create extension if not exists pg_trgm schema extensions;
  end if;

  -- Only Aurora has this. It lets the outbox ring the relay.
  if exists (select from pg_available_extensions where name = 'aws_lambda') then
    create extension if not exists aws_lambda cascade;
  end if;
  if to_regnamespace('aws_lambda') is not null then
    grant usage on schema aws_lambda, aws_commons to p8_owner;
    grant execute on all functions in schema aws_lambda to p8_owner;
  end if;
end $$;

-- Routines keep this path, wherever the extensions were already installed.
select set_config(
  'search_path',
  format('pg_catalog, %s, entities, pg_temp', string_agg(distinct extnamespace::regnamespace::text, ', ')),
  true
)
from pg_extension
where extname in ('vector', 'pg_trgm');

set local role p8_owner;

create table if not exists p8_core.migrations (
  name text primary key,
  checksum text not null
);
