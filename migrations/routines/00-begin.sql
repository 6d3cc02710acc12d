-- Bodies may name routines from later files.
set local check_function_bodies = off;

-- Takes back every grant, and marks every routine. `create or replace` clears the mark, and 99-end.sql drops the rest.
do $$
declare
  routine regprocedure;
begin
  for routine in
    select oid from pg_proc
    where pronamespace in ('p8'::regnamespace, 'p8_core'::regnamespace) and proowner = 'p8_owner'::regrole
  loop
    execute format('alter routine %s set application_name = outdated', routine);
    execute format(
      'revoke all on routine %s from p8_admin, p8_caller, p8_step, p8_client, p8_relay, p8_runner, p8_api, p8_tick, p8_dead_letter',
      routine
    );
  end loop;
end $$;
