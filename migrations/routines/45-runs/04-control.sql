-- The run as it stands once its root is locked. It may have been pruned while we waited.
create or replace function p8_core.locked(_run p8_core.runs) returns p8_core.runs
language plpgsql as $$
begin
  if not p8_core.lock_root(_run.root_id) then
    perform p8_core.refuse(404, format('there is no run %s', _run.id));
  end if;
  return p8_core.run_of(_run.id);
end $$;

-- Locks a run that the caller may change. One that they may not see does not exist.
create or replace function p8_core.lock_own_run(_run_id uuid) returns p8_core.runs
language plpgsql as $$
declare
  run p8_core.runs := p8_core.run_of(_run_id);
begin
  if not p8_core.may('read', run.tenant_id, run.owner_id) then
    perform p8_core.refuse(404, format('there is no run %s', _run_id));
  elsif not p8_core.may('write', run.tenant_id, run.owner_id) then
    perform p8_core.refuse(403, 'your roles let you read this run, but not change it');
  end if;
  return p8_core.locked(run);
end $$;

create or replace function p8_core.cancel_run(_run_id uuid) returns p8_core.progress
language plpgsql security definer as $$
declare
  run p8_core.runs := p8_core.lock_own_run(_run_id);
begin
  if run.status = 'cancelled' then
    return null;
  elsif run.status <> 'running' then
    perform p8_core.refuse(409, format('this run has already %s', run.status));
  end if;
  return p8_core.drive(p8_core.end_run(run, 'cancelled', null, 'cancelled on request'), p8_core.allowance());
end $$;

create or replace function p8_core.retry_run(_run_id uuid) returns p8_core.progress
language plpgsql security definer as $$
declare
  run p8_core.runs := p8_core.lock_own_run(_run_id);
begin
  if run.parent_id is not null then
    perform p8_core.refuse(409, format('this is a child run; retry its root, %s', run.root_id));
  elsif run.status <> 'failed' then
    perform p8_core.refuse(409, format('only a failed run can be retried, and this one''s status is %s', run.status));
  elsif run.compensation <> 'none' then
    perform p8_core.refuse(409, 'this run has begun to undo its steps, so it cannot go on; start a new one');
  end if;
  return p8_core.drive(p8_core.reopen_run(run), p8_core.allowance());
end $$;

grant execute on function p8_core.cancel_run, p8_core.retry_run to p8_api;
