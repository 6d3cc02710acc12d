-- Lock order: the root run first, several roots in id order, and then any of their rows. Whoever touches a step's row
-- without its root (a lease's renewal or write, a worker's claim) waits for nothing else afterwards.
create or replace function p8_core.lock_root(_root_id uuid, _wait boolean default true) returns boolean
language plpgsql as $$
begin
  if current_setting('transaction_isolation') <> 'read committed' then
    perform p8_core.refuse(400, 'runs can be changed only in a READ COMMITTED transaction');
  end if;
  if _wait then
    perform from p8_core.runs where id = _root_id for no key update;
  else
    perform from p8_core.runs where id = _root_id for no key update skip locked;
  end if;
  return found;
end $$;

create or replace function p8_core.run_of(_id uuid) returns p8_core.runs
language plpgsql stable as $$
declare
  run p8_core.runs;
begin
  select * into run from p8_core.runs where id = _id;
  return run;
end $$;

create or replace function p8_core.step_of(_run p8_core.runs, _step_no int) returns p8_core.workflow_steps
language plpgsql stable as $$
declare
  step p8_core.workflow_steps;
begin
  select * into step from p8_core.workflow_steps where version_id = _run.version_id and step_no = _step_no;
  return step;
end $$;

create or replace function p8_core.task(_run_id uuid, _step_no int, _items int[] default '{-1}', _stage text default 'new')
returns p8_core.task
language sql immutable
return (_run_id, _step_no, _items, _stage)::p8_core.task;

create or replace function p8_core.outcome(_item int, _status text, _result jsonb default null, _response jsonb default null)
returns p8_core.outcome
language sql immutable
return (_item, _status, _result, _response, null, false, null, false, false, null)::p8_core.outcome;

create or replace function p8_core.failure(
  _item int, _error text, _retryable boolean default false, _retry_after float8 default null,
  _uncertain boolean default false, _died boolean default false, _status text default 'failed'
) returns p8_core.outcome
language sql immutable
return (_item, _status, null, null, left(_error, 4000), _retryable, _retry_after, _uncertain, _died, null)::p8_core.outcome;

create or replace function p8_core.ending(_outcome p8_core.outcome) returns p8_core.attempted
language sql immutable
return (_outcome, null)::p8_core.attempted;

-- What a caller that only moves state can take on: timers, signals and endings, but no user SQL and no calls.
create or replace function p8_core.allowance(_given jsonb default '{}') returns p8_core.allowance
language sql stable
return jsonb_populate_record((50, false, 0, 0, 0, false)::p8_core.allowance, _given);

create or replace function p8_core.idempotency_key(_run_id uuid, _step_no int, _item int) returns text
language sql stable
return concat_ws('-', _run_id, _step_no, nullif(_item, -1));

-- The same figure as LIMITS.resultBytes.
create or replace function p8_core.max_result_bytes() returns int
language sql immutable
return 1024 * 1024;

create or replace function p8_core.checked_result(_json text) returns jsonb
language plpgsql as $$
declare
  result jsonb;
begin
  if octet_length(_json) > p8_core.max_result_bytes() then
    perform p8_core.refuse(413, 'the result is over the limit of 1 MB');
  end if;
  result := _json;
  if octet_length(_json) > 128 and result @? 'strict $.**{65}' then
    perform p8_core.refuse(400, 'the result is nested deeper than the limit of 64 levels');
  end if;
  return result;
end $$;
