-- Names, states and times of runs that have ended, with up to `_steps` steps of each. No input, result or error text.
-- A matrix comes before any items, so that the limit leaves out items first.
create or replace function p8_core.ended_runs(_run_ids jsonb, _steps int) returns json
language plpgsql stable security definer set jit = off as $$
begin
  return coalesce((
    select json_agg(json_build_object(
      'key', run.id, 'root_id', run.root_id, 'tenant_id', run.tenant_id, 'name', run.workflow, 'kind', run.kind,
      'version', run.version, 'status', run.status,
      'start', extract(epoch from run.created_at)::float8 * 1000, 'end', extract(epoch from run.finished_at)::float8 * 1000,
      'parent_key', case when run.parent_id is not null
        then p8_core.idempotency_key(run.parent_id, run.parent_step_no, run.parent_item) end,
      'failed_step', case when run.status = 'failed' then (
        select (p8_core.step_of(run, result.step_no)).name from p8_core.step_results result
        where result.run_id = run.id and result.status = 'failed' and result.finished_at <= run.finished_at
        order by result.sequence desc limit 1
      ) end,
      'steps', array(
        select json_build_object(
          'key', p8_core.idempotency_key(run.id, result.step_no, result.item),
          'parent_key', p8_core.idempotency_key(run.id, step.matrix_no, -1),
          'name', step.name, 'kind', step.kind, 'status', result.status, 'item', nullif(result.item, -1),
          'attempts', result.attempts, 'start', extract(epoch from result.started_at)::float8 * 1000,
          'end', extract(epoch from result.finished_at)::float8 * 1000
        )
        from (
          select step_no, item, status, attempts, started_at, finished_at from p8_core.step_results
          where run_id = run.id order by item, step_no limit _steps
        ) result
        join p8_core.workflow_steps step on step.version_id = run.version_id and step.step_no = result.step_no
      )
    ))
    from p8_core.runs run
    where run.id = any (array(select jsonb_array_elements_text(_run_ids)::uuid)) and run.status <> 'running'
  ), '[]');
end $$;

grant execute on function p8_core.ended_runs to p8_runner, p8_dead_letter;

-- How long a step has been due with no runner taking it. It reads only open steps, so history adds nothing to its cost.
create or replace function p8_core.oldest_ready_seconds() returns float8
language sql security definer as $$
  select greatest(extract(epoch from p8_core.now() - min(due_at)), 0)::float8
  from p8_core.open_steps where state in ('queued', 'ready');
$$;

grant execute on function p8_core.oldest_ready_seconds to p8_tick;
