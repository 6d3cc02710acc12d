-- The approval that the caller may answer. An approver need not be able to see the run.
create or replace function p8_core.answerable(_run p8_core.runs, _call text) returns p8_core.approvals
language plpgsql stable as $$
declare
  approval p8_core.approvals;
begin
  select * into approval from p8_core.approvals where (run_id, call) = (_run.id, _call);
  if found and p8_core.may_answer(_run, approval.approvers) then
    return approval;
  elsif not p8_core.may('read', _run.tenant_id, _run.owner_id) then
    perform p8_core.refuse(404, 'there is no such run');
  elsif approval.call is null then
    perform p8_core.refuse(404, format('this run has asked no approval for a call %s', to_json(left(_call, 200))));
  end if;
  perform p8_core.refuse_answer(approval.approvers);
end $$;

create or replace function p8_core.answer_approval(_run_id uuid, _call text, _approved boolean, _reason text default null)
returns p8_core.progress
language plpgsql security definer as $$
declare
  run p8_core.runs := p8_core.run_of(_run_id);
  approval p8_core.approvals := p8_core.answerable(run, _call);
begin
  if _approved is null then
    perform p8_core.refuse(400, 'approved: must be true or false');
  elsif length(_reason) > 2000 then
    perform p8_core.refuse(400, 'reason: is over the limit of 2000 characters');
  end if;
  perform p8_core.locked(run);
  -- First, because request_approval also locks the step before its approvals.
  perform p8_core.wake_step(approval.run_id, approval.step_no, approval.item);

  if not exists (select from p8_core.pending_approvals where (run_id, call) = (_run_id, _call)) then
    perform p8_core.refuse(409, format('the call %s %s', _call, coalesce(
      (select 'has already been ' || decision from p8_core.approvals where (run_id, call) = (_run_id, _call)),
      'no longer waits for approval'
    )));
  end if;
  update p8_core.approvals
  set decision = case when _approved then 'approved' else 'denied' end, reason = _reason,
    decided_by = p8.user_id(), decided_at = p8_core.now()
  where (run_id, call) = (_run_id, _call);
  return p8_core.drive('{}', p8_core.allowance());
end $$;

grant execute on function p8_core.answer_approval to p8_api;

-- For logins only: a step that could call it would approve in its owner's name.
create or replace function p8.approve(run_id uuid, call_id text, approved boolean default true, reason text default null)
returns void
language plpgsql security definer as $$
begin
  perform p8_core.answer_approval(run_id, call_id, approved, reason);
end $$;

grant execute on function p8.approve to p8_client;
