-- Makes a session that starts with a conversation held elsewhere. `_turns` is an array of arrays of messages, which no
-- run took. Null if the name is taken.
create or replace function p8_core.seed_session(_agent text, _session text, _turns json) returns uuid
language plpgsql security definer as $$
declare
  caller p8_core.identity := p8_core.require('data.write');
  session uuid;
  messages json;
  seeded p8_core.turns;
begin
  perform p8_core.runnable_version('agent', _agent);
  insert into p8_core.sessions (tenant_id, owner_id, created_at, name)
  values (caller.tenant_id, caller.user_id, p8_core.now(), _session)
  on conflict do nothing returning id into session;

  for messages in select json_array_elements(_turns) where session is not null loop
    insert into p8_core.turns (session_id, tenant_id, owner_id, run_id, step_no, item, turn, branch, agent, status, output)
    values (
      session, caller.tenant_id, caller.user_id, gen_random_uuid(), 0, -1, p8_core.last_position(session, 'main') + 1,
      'main', _agent, 'answered', messages -> -1 -> 'text'
    )
    returning * into seeded;
    perform p8_core.append_messages(seeded, messages);
  end loop;
  return session;
end $$;

-- Whether this is what a client was sent for the session's last turn: its output or, when streamed, all that it said.
create or replace function p8_core.last_answer_was(_session_id uuid, _answer text) returns boolean
language plpgsql stable as $$
declare
  last p8_core.turns;
begin
  select * into last from p8_core.turns where (session_id, branch) = (_session_id, 'main') order by turn desc limit 1;
  if last.status is distinct from 'answered' or not exists (select from p8_core.runs where id = last.run_id and status = 'succeeded') then
    return false;
  elsif json_typeof(last.output) <> 'string' then
    return case when pg_input_is_valid(_answer, 'jsonb') then _answer::jsonb = last.output::jsonb else false end;
  end if;
  return _answer = last.output #>> '{}' or _answer = (
    select string_agg(nullif(content ->> 'text', ''), e'\n\n' order by position) from p8_core.messages
    where (session_id, branch) = (_session_id, 'main') and position > last.turn and role = 'assistant'
  );
end $$;

-- The session for a chat completion. It goes on in an earlier one only if that one, and no other, holds exactly the
-- conversation that was sent: `_previous` is its digest up to the question before, and `_answer` what followed.
create or replace function p8_core.open_chat(
  _agent text, _digest text, _turns json, _needs_object boolean, _previous text default null, _answer text default null
) returns json
language plpgsql security definer as $$
declare
  caller p8_core.identity := p8_core.require('data.write');
  structured boolean := (p8_core.runnable_version('agent', _agent)).compiled ->> 'output' = 'structured';
  matches uuid[] := array(
    select session_id from (
      select session_id from p8_core.chats where (owner_id, digest) = (caller.user_id, _previous) limit 21
    ) candidates
    where p8_core.last_answer_was(session_id, _answer)
  );
  session uuid;
begin
  if _needs_object and not structured then
    perform p8_core.refuse(400, format('response_format: %s answers in text; only an agent with properties answers in JSON', _agent));
  end if;
  -- Moving the digest lets only one of two continuations have the session. Many candidates mean a stock opening.
  update p8_core.chats set digest = _digest
  where session_id = matches[1] and digest = _previous and cardinality(matches) = 1
    and not exists (select from p8_core.chats where (owner_id, digest) = (caller.user_id, _previous) offset 20)
  returning session_id into session;

  if session is null then
    session := p8_core.seed_session(_agent, 'chat/' || gen_random_uuid(), _turns);
    insert into p8_core.chats values (session, caller.tenant_id, caller.user_id, _digest);
  end if;
  return json_build_object('session', session, 'structured', structured);
end $$;

create or replace function p8_core.list_chat_models() returns json
language sql stable as $$
  select coalesce(json_agg(json_build_object(
    'id', d.name, 'object', 'model', 'created', extract(epoch from v.created_at)::bigint, 'owned_by', 'percolate'
  ) order by d.name), '[]')
  from p8_core.definitions d
  join p8_core.definition_versions v on v.id = d.version_id
  where d.kind = 'agent'
$$;

grant execute on function p8_core.seed_session, p8_core.open_chat, p8_core.list_chat_models to p8_api;
