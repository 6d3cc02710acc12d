create or replace function p8_core.due_tasks(_root_id uuid, _state p8_core.step_state, _limit int) returns p8_core.task[]
language plpgsql as $$
declare
  moment timestamptz := p8_core.now();
begin
  return array(
    select p8_core.task(run_id, step_no, array_agg(item order by item), stage)
    from (
      select run_id, step_no, item, due_at, case when state = 'ready' or child_id is not null then 'admitted' else 'queued' end as stage
      from p8_core.open_steps
      where root_id = _root_id and state = _state and due_at <= moment
      order by due_at
      limit _limit
    ) due
    group by run_id, step_no, stage
    order by min(due_at), run_id, step_no
  );
end $$;

-- A step that takes its connection down leaves no trace, so a suspect is marked in one transaction and run in the next.
create or replace function p8_core.mark_next_step(_root_id uuid) returns boolean
language plpgsql as $$
declare
  suspect p8_core.task := (p8_core.due_tasks(_root_id, 'queued', 1))[1];
begin
  update p8_core.open_steps set tried = true, held = true
  where run_id = suspect.run_id and step_no = suspect.step_no and item = suspect.items[1] and not tried;
  return found;
end $$;

-- Does what is due in a root run, as far as the allowance goes. With `_pass_on`, what is left gets another message.
create or replace function p8_core.advance_root(_root_id uuid, _allowance p8_core.allowance, _pass_on boolean)
returns p8_core.progress
language plpgsql as $$
declare
  root p8_core.runs;
  began_at timestamptz;
  expired p8_core.task[];
  progress p8_core.progress;
  left_over p8_core.step_state[];
begin
  perform p8_core.lock_root(_root_id);
  root := p8_core.run_of(_root_id);
  if root.one_at_a_time then
    _allowance.steps := least(_allowance.steps, 1);
    if _allowance.user_sql then
      _allowance.user_sql := not p8_core.mark_next_step(_root_id);
    end if;
  end if;

  expired := p8_core.expire(_root_id, _pass_on);
  began_at := p8_core.now();
  progress := p8_core.drive(
    p8_core.due_tasks(_root_id, 'queued', case when _allowance.user_sql then _allowance.steps else 0 end)
      || p8_core.due_tasks(_root_id, 'ready', _allowance.claims) || expired,
    _allowance
  );

  left_over := array(
    select wanted from unnest('{queued, ready, running, aborting, waiting}'::p8_core.step_state[]) as wanted
    where (select true from p8_core.open_steps where root_id = _root_id and state = wanted and due_at <= began_at limit 1)
  );
  if _allowance.stays and 'queued' = any (left_over) then
    progress.unfinished := array[_root_id];
  elsif _pass_on and left_over <> '{}' and progress.unfinished = '{}' then
    perform p8_core.announce(root.tenant_id, _root_id, began_at);
    progress.announced := true;
  end if;
  return progress;
end $$;

-- A delivery waits only briefly for its root: a slow statement there must not tie up a connection for each message.
create or replace function p8_core.lock_root_briefly(_root_id uuid) returns boolean
language plpgsql set lock_timeout = '500ms' as $$
begin
  perform p8_core.lock_root(_root_id);
  return true;
exception when lock_not_available then
  return false;
end $$;

create or replace function p8_core.advance(_root_id uuid, _allowance jsonb) returns p8_core.progress
language plpgsql security definer as $$
begin
  perform p8_core.relay_myself();
  if not (p8_core.lock_root(_root_id, false) or p8_core.lock_root_briefly(_root_id)) then
    perform p8_core.announce((p8_core.run_of(_root_id)).tenant_id, _root_id, p8_core.now() + interval '2 seconds');
    return ('{}', '{}', '{}', false, false, true)::p8_core.progress;
  end if;
  -- A deferred constraint on a user's table should fail its step, not the commit.
  set constraints all immediate;
  return p8_core.advance_root(_root_id, p8_core.allowance(_allowance), true);
end $$;

grant execute on function p8_core.advance to p8_runner;
