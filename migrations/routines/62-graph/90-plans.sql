-- A walk must read edges one at a time in index order, to be able to stop, whatever the statistics say of hubs.
do $$
declare
  entry_point regproc;
begin
  foreach entry_point in array array['p8.graph', 'p8.path', 'p8.relevance'] loop
    execute format(
      'alter function %s set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off',
      entry_point
    );
  end loop;
end $$;
