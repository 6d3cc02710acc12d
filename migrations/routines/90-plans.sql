-- The engine's tables swing between empty and very large, within one transaction too, so their statistics mislead: a
-- scan that was planned for an empty table would make a fan-out quadratic. Every lookup here has an index, and only a
-- plain index scan marks dead entries as it passes. The sandbox puts these settings back for users' SQL.
do $$
declare
  entry_point regproc;
begin
  foreach entry_point in array array[
    'p8_core.start_run', 'p8.start_workflow', 'p8_core.advance', 'p8_core.record', 'p8_core.cancel_run',
    'p8_core.retry_run', 'p8_core.report_stall', 'p8_core.hold_lease', 'p8_core.renew_leases', 'p8_core.get_run',
    'p8_core.exchange_outbox', 'p8_core.signal_run', 'p8_core.claim_work', 'p8_core.renew_work', 'p8_core.report_work',
    'p8.advance', 'p8_core.authenticate',
    'p8_core.due_schedules', 'p8_core.fire_schedules',
    -- Likewise, a scan that was planned for a short session would make each of its turns read all the others.
    'p8_core.begin_turn', 'p8_core.record_messages', 'p8_core.record_answer', 'p8_core.abandon_turn', 'p8_core.turn_summary',
    'p8_core.take_summary_piece', 'p8_core.store_summary', 'p8.run'
  ] loop
    execute format(
      'alter function %s set enable_seqscan = off set enable_bitmapscan = off set plan_cache_mode = force_generic_plan set jit = off',
      entry_point
    );
  end loop;
end $$;
