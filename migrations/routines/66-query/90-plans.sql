-- A search is planned once, perhaps while its tables are still empty, and has an index for each thing that it reads.
do $$
declare
  entry_point regproc;
begin
  foreach entry_point in array array['p8.lookup', 'p8.get_entities', 'p8.text_search', 'p8.semantic', 'p8.search'] loop
    execute format('alter function %s set enable_seqscan = off set plan_cache_mode = force_generic_plan set jit = off', entry_point);
  end loop;
end $$;
