call p8_core.protect('p8_core.approvals');

-- An approval closes with its step. A step that /retry has started again asks anew.
create or replace view p8_core.pending_approvals with (security_invoker) as
select approval.*
from p8_core.approvals approval
join p8_core.open_steps open using (run_id, step_no, item)
where approval.decision is null and open.state <> 'aborting' and open.started_at <= approval.created_at;

grant select on p8_core.pending_approvals to p8_caller;

-- What a run waits for, in its delegates and its child runs too.
create or replace function p8_core.open_approvals(_run_id uuid) returns json
language plpgsql stable as $$
begin
  return (
    with recursive family (id) as (
      select _run_id
      union all
      select child.id from family join p8_core.runs child on child.parent_id = family.id where child.status = 'running'
    )
    select coalesce(json_agg(json_build_object(
      'run', run_id, 'call', call, 'call_id', call_id, 'tool', tool, 'arguments', arguments, 'approvers', approvers
    ) order by created_at, call), '[]')
    from p8_core.pending_approvals
    where run_id = any (array(select id from family))
  );
end $$;

grant execute on function p8_core.open_approvals to p8_api;

-- Gives {decision, reason}, with a null decision while it waits. A decision holds only for the call, the arguments and
-- the approvers that it was asked for: when a definition has changed those since, the question is put again.
create or replace function p8_core.request_approval(
  _lease text, _call_key text, _call_id text, _tool text, _arguments json, _approvers jsonb default null
) returns json
language plpgsql security definer as $$
declare
  step p8_core.open_steps := p8_core.hold_lease(_lease);
  asked p8_core.approvals;
  repeats int := 1;
begin
  select * into asked from p8_core.approvals
  where call_key = _call_key and (run_id, tool, arguments::text) = (step.run_id, _tool, _arguments::text)
    and approvers is not distinct from _approvers and (decision is not null or created_at >= step.started_at);
  if found then
    return json_build_object('decision', asked.decision, 'reason', asked.reason);
  end if;

  -- The outdated question keeps its name, so that a late answer to it cannot land on the new one.
  update p8_core.approvals set created_at = '-infinity' where call_key = _call_key and run_id = step.run_id and decision is null;
  loop
    insert into p8_core.approvals
      (run_id, root_id, tenant_id, owner_id, step_no, item, call, call_id, call_key, tool, arguments, approvers, created_at)
    values (
      step.run_id, step.root_id, step.tenant_id, step.owner_id, step.step_no, step.item,
      concat_ws('~', left(_call_id, 200), nullif(repeats, 1)), _call_id, _call_key, _tool, _arguments, _approvers, p8_core.now()
    )
    on conflict do nothing;
    exit when found;
    repeats := repeats + 1;
  end loop;
  return '{"decision": null}';
end $$;

grant execute on function p8_core.request_approval to p8_runner;
