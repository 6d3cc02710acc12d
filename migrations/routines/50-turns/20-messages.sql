-- One writer at a time: the holder of the turn's lease, or of its session's lock once that lease has ended.
create or replace function p8_core.append_messages(_turn p8_core.turns, _messages json) returns void
language plpgsql as $$
declare
  last int := p8_core.last_position(_turn.session_id, _turn.branch);
begin
  insert into p8_core.messages (session_id, tenant_id, owner_id, created_at, position, turn, branch, role, content)
  select
    _turn.session_id, _turn.tenant_id, _turn.owner_id, p8_core.now(), last + m.ordinality,
    _turn.turn, _turn.branch, m.value ->> 'role', m.value
  from json_array_elements(_messages) with ordinality m;
end $$;

create or replace function p8_core.last_position(_session_id uuid, _branch text) returns int
language plpgsql stable as $$
declare
  last int;
begin
  select position into last from p8_core.messages where session_id = _session_id and branch = _branch order by position desc limit 1;
  return coalesce(last, 0);
end $$;

-- Ends a turn that has no answer. Every API refuses a history with an open call in it, so each is given a result.
create or replace function p8_core.abandon(_turn p8_core.turns) returns void
language plpgsql as $$
declare
  reply p8_core.messages;
begin
  select * into reply from p8_core.messages m
  where (m.session_id, m.branch) = (_turn.session_id, _turn.branch) and m.position > _turn.turn and m.role = 'assistant'
  order by m.position desc limit 1;

  perform p8_core.append_messages(_turn, json_agg(json_build_object(
    'role', 'tool', 'call_id', call ->> 'id', 'is_error', true,
    'text', 'cancelled: the turn ended before this call had a result'
  )))
  from json_array_elements(reply.content -> 'calls') call
  where call ->> 'id' not in (
    select m.content ->> 'call_id' from p8_core.messages m
    where (m.session_id, m.branch) = (_turn.session_id, _turn.branch) and m.position > reply.position and m.role = 'tool'
  );
  update p8_core.turns set status = 'abandoned'
  where (session_id, branch, turn) = (_turn.session_id, _turn.branch, _turn.turn);
end $$;
