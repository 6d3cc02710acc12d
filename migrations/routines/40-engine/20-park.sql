-- Gives steps a row, because they will outlast this transaction.
create or replace function p8_core.park(
  _run p8_core.runs, _step p8_core.workflow_steps, _items int[], _state p8_core.step_state,
  _due_at timestamptz, _held boolean default false, _child_id uuid default null
) returns void
language plpgsql as $$
begin
  insert into p8_core.open_steps as open
    (run_id, root_id, tenant_id, owner_id, step_no, item, state, started_at, due_at, held, queue, child_id)
  select _run.id, _run.root_id, _run.tenant_id, _run.owner_id, _step.step_no, item, _state, p8_core.now(), _due_at, _held,
    _step.spec ->> 'queue', _child_id
  from unnest(_items) as item
  on conflict (run_id, step_no, item) do update
  set state = excluded.state, due_at = excluded.due_at, held = excluded.held, lease = null,
    child_id = coalesce(excluded.child_id, open.child_id);
end $$;

-- Lets an outbound step that has paused go on. Under its root's lock.
create or replace function p8_core.wake_step(_run_id uuid, _step_no int, _item int) returns void
language sql as $$
  update p8_core.open_steps
  set woken = state = 'running', held = false,
    state = case when state = 'waiting' then 'ready' else state end,
    due_at = case when state = 'waiting' then p8_core.now() else due_at end
  where run_id = _run_id and step_no = _step_no and item = _item and state in ('waiting', 'running');
$$;
