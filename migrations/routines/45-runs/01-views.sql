call p8_core.protect('p8_core.runs');
call p8_core.protect('p8_core.open_steps');
call p8_core.protect('p8_core.step_results');
call p8_core.protect('p8_core.matrix_items');

-- The shape of a run's steps, not their contents. Callers reach it only by way of a run that they can see.
drop policy if exists step_shapes on p8_core.workflow_steps;
create policy step_shapes on p8_core.workflow_steps for select to p8_caller using ((select p8.can('data.read')));
grant select (version_id, step_no, name, kind, role, needs, matrix_no) on p8_core.workflow_steps to p8_caller;

-- A running run is `waiting` while nothing in it, or in its children, is being worked on.
create or replace function p8_core.is_waiting(_run_id uuid, _root_id uuid) returns boolean
language sql stable
return not exists (
  with recursive family (id) as (
    select _run_id
    union all
    select open.child_id from family join p8_core.open_steps open on open.run_id = family.id where open.child_id is not null
  )
  select from p8_core.open_steps
  where root_id = _root_id and due_at is not null and state <> 'waiting'
    and (_run_id = _root_id or run_id in (
      select id from family
      union all
      select plan.id from family join p8_core.runs plan on plan.parent_id = family.id where plan.kind = 'plan'
    ))
);

create or replace view p8.runs with (security_invoker) as
select
  id, kind, workflow, version,
  case when status = 'running' and p8_core.is_waiting(id, root_id) then 'waiting' else status end as status,
  input, output, error, compensation, parent_id, tenant_id, owner_id, scheduled_at, created_at, finished_at
from p8_core.runs;

-- How a step that has no result yet is shown.
create or replace function p8_core.unsettled_status(_state p8_core.step_state, _attempts int, _kind text, _over boolean)
returns text
language sql immutable
return case
  when _state = 'waiting' then case when _kind in ('matrix', 'workflow') then 'running' else 'waiting' end
  when _state = 'running' or _attempts > 0 then 'running'
  when _over then 'skipped'
  else 'pending'
end;

create or replace view p8.steps with (security_invoker) as
select
  run.id as run_id, step.name as id, step.step_no as position, step.kind, step.role = 'undo' as is_undo,
  coalesce(result.status, p8_core.unsettled_status(
    open.state, open.attempts, step.kind, run.status <> 'running' and run.compensation <> 'running'
  )) as status,
  coalesce(result.attempts, open.attempts, 0) as attempts,
  result.result, coalesce(result.error, open.last_error) as error,
  coalesce(result.started_at, open.started_at) as started_at, result.finished_at
from p8_core.runs run
join p8_core.workflow_steps step on step.version_id = run.version_id
left join p8_core.step_results result on result.run_id = run.id and result.step_no = step.step_no and result.item = -1
left join p8_core.open_steps open on open.run_id = run.id and open.step_no = step.step_no and open.item = -1
where step.role <> 'template' and step.kind <> 'end';

create or replace function p8.matrix_results(run_id uuid, step_id text)
returns table (index int, item jsonb, status text, result jsonb, error text)
language sql stable
begin atomic
  select
    m.item, m.value,
    coalesce(
      (select r.status from p8_core.step_results r where r.run_id = m.run_id and r.step_no = m.step_no and r.item = m.item),
      (
        select p8_core.unsettled_status(o.state, o.attempts, step.kind, false) from p8_core.open_steps o
        where o.run_id = m.run_id and o.step_no = m.step_no and o.item = m.item
      ),
      case when whole.status is null then 'pending' else 'cancelled' end
    ),
    (select r.result from p8_core.step_results r where r.run_id = m.run_id and r.step_no = m.step_no and r.item = m.item),
    (select r.error from p8_core.step_results r where r.run_id = m.run_id and r.step_no = m.step_no and r.item = m.item)
  from p8_core.runs run
  join p8_core.workflow_steps step on step.version_id = run.version_id
  left join p8_core.step_results whole on whole.run_id = run.id and whole.step_no = step.matrix_no and whole.item = -1
  join p8_core.matrix_items m on m.run_id = run.id and m.step_no = step.step_no
  where run.id = matrix_results.run_id and step.name = matrix_results.step_id and step.role = 'template'
  order by m.item;
end;

grant select on p8.runs, p8.steps to p8_caller;
grant execute on function p8_core.is_waiting, p8_core.unsettled_status, p8.matrix_results to p8_caller;
