-- The turn that the holder of this step's lease is taking on a branch.
create or replace function p8_core.turn_of(_step p8_core.open_steps, _branch text) returns p8_core.turns
language plpgsql as $$
declare
  taken p8_core.turns;
begin
  select * into taken from p8_core.turns t
  where (t.run_id, t.step_no, t.item) = (_step.run_id, _step.step_no, _step.item) and t.branch = _branch and t.status = 'open';
  if not found then
    perform p8_core.refuse(409, 'this step has no open turn');
  end if;
  return taken;
end $$;

create or replace function p8_core.record_messages(_lease text, _branch text, _messages json) returns void
language plpgsql security definer as $$
begin
  perform p8_core.append_messages(p8_core.turn_of(p8_core.hold_lease(_lease), _branch), _messages);
end $$;

create or replace function p8_core.abandon_turn(_lease text, _branch text, _messages json) returns void
language plpgsql security definer as $$
declare
  taken p8_core.turns := p8_core.turn_of(p8_core.hold_lease(_lease), _branch);
begin
  perform p8_core.append_messages(taken, _messages);
  perform p8_core.abandon(taken);
end $$;

create or replace function p8_core.record_answer(_lease text, _branch text, _messages json, _output json) returns void
language plpgsql security definer as $$
declare
  taken p8_core.turns := p8_core.turn_of(p8_core.hold_lease(_lease), _branch);
begin
  perform p8_core.append_messages(taken, _messages);
  update p8_core.turns set status = 'answered', output = _output
  where (session_id, branch, turn) = (taken.session_id, taken.branch, taken.turn);
end $$;

-- The answer and its record commit together, so it is saved exactly once. With `_entity` it is called as the run's owner. It has the
-- invoker's rights, so that the record is written under that user's policies.
create or replace function p8_core.answer_turn(_lease text, _branch text, _messages json, _output json, _entity text default null)
returns void
language plpgsql as $$
begin
  perform p8_core.record_answer(_lease, _branch, _messages, _output);
  if _entity is not null then
    perform p8.save_records(_entity, jsonb_build_array(_output));
  end if;
end $$;

grant execute on function p8_core.record_messages, p8_core.abandon_turn, p8_core.record_answer, p8_core.answer_turn
  to p8_runner;
