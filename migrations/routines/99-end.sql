do $$
declare
  outdated text;
  routine regprocedure;
begin
  select string_agg(oid::regprocedure::text, ', ') into outdated
  from pg_proc
  where proowner = 'p8_owner'::regrole and 'application_name=outdated' = any (proconfig);
  -- Old runners can leave any other call to new ones, but only they hold the results of the calls in flight.
  if outdated ~ '\mp8_core\.(record|renew_leases)\(' then
    raise exception 'runners that are draining still call p8_core.record and p8_core.renew_leases; keep their signatures';
  end if;
  if outdated is not null then
    execute 'drop routine ' || outdated;
  end if;

  -- A definer function must not look names up on its caller's path.
  for routine in select oid from pg_proc where proowner = 'p8_owner'::regrole and prosecdef loop
    execute format('alter routine %s set search_path from current', routine);
  end loop;
end $$;
