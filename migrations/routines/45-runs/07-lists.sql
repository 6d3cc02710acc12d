create or replace function p8_core.list_items(_run_id uuid, _step text, _limit int, _after int default -1) returns json
language plpgsql stable as $$
begin
  if not exists (select from p8.steps where run_id = _run_id and id = _step and kind = 'matrix') then
    perform p8_core.refuse(404, 'there is no such run, or it has no such matrix step');
  end if;
  return (
    select p8_core.page(array_agg(to_json(child)), array_agg(index::text), _limit)
    from (select * from p8.matrix_results(_run_id, _step) where index > _after order by index limit _limit + 1) child
  );
end $$;

-- Steps that failed because their runner, worker or connection kept dying, newest first.
create or replace function p8_core.list_dead_letters(_limit int, _after bigint default 9223372036854775807) returns json
language sql stable as $$
  select p8_core.page(array_agg(item), array_agg(sequence::text), _limit)
  from (
    select result.sequence, json_build_object(
      'run', run.id, 'root', run.root_id, 'workflow', run.workflow, 'step', step.name, 'index', nullif(result.item, -1),
      'attempts', result.attempts, 'error', result.error, 'died_at', result.finished_at,
      'retryable', root.status = 'failed' and root.compensation = 'none'
    ) as item
    from p8_core.step_results result
    join p8_core.runs run on run.id = result.run_id
    join p8_core.runs root on root.id = run.root_id
    join p8_core.workflow_steps step on step.version_id = run.version_id and step.step_no = result.step_no
    where result.died and result.sequence < _after
    order by result.sequence desc
    limit _limit + 1
  ) dead;
$$;

grant execute on function p8_core.list_items, p8_core.list_dead_letters to p8_api;
