-- What a token for these agents reaches, out of what its user owns.

-- A turn with one of them, or a run that such a turn started.
create or replace function p8_core.run_in_reach(_run_id uuid, _agents jsonb) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from p8_core.runs run
    join p8_core.runs root on root.id = run.root_id
    where run.id = _run_id and root.owner_id = p8.user_id() and root.kind = 'agent' and _agents ? root.workflow
  );
end $$;

-- One turn by another agent, or by a workflow, closes the whole session: later turns are shown it, and may repeat it.
create or replace function p8_core.session_in_reach(_session_id uuid, _agents jsonb) returns boolean
language plpgsql stable as $$
begin
  return not exists (
    select from p8_core.turns t
    left join p8_core.runs run on run.id = t.run_id
    where (t.session_id, t.branch) = (_session_id, 'main') and (not _agents ? t.agent or run.kind <> 'agent')
  );
end $$;

-- A session that does not exist passes, since a turn may start it.
create or replace function p8_core.require_reach(_agents jsonb, _run_id uuid default null, _session text default null) returns void
language plpgsql stable as $$
begin
  if _run_id is not null and not p8_core.run_in_reach(_run_id, _agents) then
    perform p8_core.refuse(404, format('there is no run %s', _run_id));
  elsif exists (
    select from p8_core.sessions
    where id = (select p8_core.session_of(p8.tenant_id(), p8.user_id(), _session))
      and not p8_core.session_in_reach(id, _agents)
  ) then
    perform p8_core.refuse(404, 'there is no such session');
  end if;
end $$;

grant execute on function p8_core.run_in_reach, p8_core.session_in_reach, p8_core.require_reach to p8_api;
