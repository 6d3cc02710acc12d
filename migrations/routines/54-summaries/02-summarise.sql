select p8_core.define_builtin('summarise_session', 'agent', '{"summary": true}', 600);

-- Starts a run to summarise all but the last `_keep` messages before the turn, unless the branch has one going. After a
-- failure it lets as many messages pass, so that a summary that cannot be written is not paid for on every turn.
create or replace function p8_core.ask_for_summary(_turn p8_core.turns, _summarised int, _keep int, _model text) returns void
language plpgsql as $$
declare
  goal int := (p8_core.group_start(_turn.session_id, _turn.branch, _turn.turn - _keep)).place - 1;
begin
  if exists (
    select from p8_core.summary_jobs job
    where (job.session_id, job.branch) = (_turn.session_id, _turn.branch) and job.through > _summarised
      and (goal < job.through + _keep or (select status from p8_core.runs where id = job.run_id) = 'running')
  ) then
    return;
  end if;
  insert into p8_core.summary_jobs (session_id, branch, through, agent, model, run_id)
  values (_turn.session_id, _turn.branch, goal, _turn.agent, _model, p8_core.start_builtin(
    'summarise_session', _turn.tenant_id, _turn.owner_id,
    jsonb_build_object('session', _turn.session_id, 'branch', _turn.branch), '0'
  ))
  on conflict (session_id, branch) do update
  set (through, agent, model, run_id) = (excluded.through, excluded.agent, excluded.model, excluded.run_id);
end $$;

-- A Piece of packages/agent/summary.ts: the whole groups after the summary that fit in `_size` bytes, and at least one.
-- Null when the job is done, has gone to a later run, or was deleted with its session.
create or replace function p8_core.take_summary_piece(_lease text, _size int) returns json
language plpgsql security definer as $$
declare
  step p8_core.open_steps := p8_core.hold_lease(_lease);
  job p8_core.summary_jobs;
  summary p8_core.summaries;
  message record;
  messages json[] := '{}';
  whole int;
begin
  select * into job from p8_core.summary_jobs where run_id = step.run_id;
  summary := p8_core.latest_summary(job.session_id, job.branch);
  if job.run_id is null or summary.through >= job.through then
    return null;
  end if;

  for message in
    select role, content from p8_core.messages
    where (session_id, branch) = (job.session_id, job.branch) and position > summary.through and position <= job.through
    order by position
  loop
    if message.role <> 'tool' then
      whole := nullif(cardinality(messages), 0);
    end if;
    _size := _size - octet_length(message.content::text);
    if _size < 0 and whole is not null then
      messages := messages[:whole];
      exit;
    end if;
    messages := array_append(messages, message.content);
  end loop;
  return json_build_object(
    'model', p8_core.find_model(job.model), 'summary', coalesce(summary.text, ''),
    'messages', messages, 'through', summary.through + cardinality(messages)
  );
end $$;

-- The lock is on the session, which is what a deletion takes first.
create or replace function p8_core.store_summary(_lease text, _through int, _text text, _calls json) returns void
language plpgsql security definer as $$
declare
  step p8_core.open_steps := p8_core.hold_lease(_lease);
begin
  insert into p8_core.summaries (session_id, branch, through, tenant_id, owner_id, created_at, run_id, agent, text, calls)
  select s.id, job.branch, _through, s.tenant_id, s.owner_id, p8_core.now(), job.run_id, job.agent, _text, _calls
  from p8_core.summary_jobs job
  join p8_core.sessions s on s.id = job.session_id
  where job.run_id = step.run_id
  for key share of s;
  perform p8_core.note_progress(step);
end $$;

grant execute on function p8_core.take_summary_piece, p8_core.store_summary to p8_runner;
