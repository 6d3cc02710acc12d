-- Signal steps and tool calls that wait for the caller: the caller's own, and those that name one of the caller's roles
-- as approver.
create or replace function p8_core.list_approvals(_limit int, _after text default '', _agents jsonb default null) returns json
language sql stable security definer as $$
  with waiting as (
    select run_id, step_no, item, null as call, null as tool, null::json as arguments, step.spec -> 'approvers' as approvers,
      open.started_at as since, open.due_at as expires_at
    from p8_core.open_steps open
    join p8_core.runs run on run.id = open.run_id
    join p8_core.workflow_steps step using (version_id, step_no)
    where open.tenant_id = (select p8.tenant_id()) and open.state = 'waiting' and step.kind = 'signal'
    union all
    select run_id, step_no, item, call, tool, arguments, approvers, created_at, null
    from p8_core.pending_approvals
    where tenant_id = (select p8.tenant_id())
  )
  select p8_core.page(array_agg(entry), array_agg(place), _limit)
  from (
    select place, json_build_object(
      'run', run.id, 'root', run.root_id, 'workflow', run.workflow, 'step', step.name, 'index', nullif(waiting.item, -1),
      'call', call, 'tool', tool, 'since', since, 'expires_at', expires_at,
      'arguments', coalesce(
        arguments, (p8_core.try_render(step.input, run, step.step_no, waiting.item)).rendered::json
      )
    ) as entry
    from waiting
    join p8_core.runs run on run.id = waiting.run_id
    join p8_core.workflow_steps step using (version_id, step_no),
      lateral concat_ws('_', waiting.run_id, step_no, waiting.item, md5(call)) as place
    where place > _after and (approvers is not null or run.owner_id = (select p8.user_id())) and p8_core.may_answer(run, approvers)
      and (_agents is null or p8_core.run_in_reach(run.id, _agents))
    order by place
    limit _limit + 1
  ) page;
$$;

grant execute on function p8_core.list_approvals to p8_api;
