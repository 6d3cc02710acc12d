-- With its turns, messages and summaries. The lock keeps a turn from opening meanwhile.
create or replace function p8_core.delete_session(_session text) returns void
language plpgsql security definer as $$
declare
  caller p8_core.identity := p8_core.require('data.write');
  session p8_core.sessions;
  busy uuid;
begin
  select * into session from p8_core.sessions s
  where (s.id = p8_core.uuid_or_null(_session) or (s.tenant_id, s.owner_id, s.name) = (caller.tenant_id, caller.user_id, _session))
    and p8_core.may('write', s.tenant_id, s.owner_id)
  order by s.name = _session limit 1
  for update;
  if not found then
    perform p8_core.refuse(404, 'there is no such session');
  end if;

  select t.run_id into busy from p8_core.turns t
  join p8_core.open_steps s using (run_id, step_no, item)
  where t.session_id = session.id and s.state <> 'aborting';
  if found then
    perform p8_core.refuse(409, format('the run %s is taking a turn in this session; cancel it, or let it end', busy));
  end if;
  delete from p8_core.sessions where id = session.id;
end $$;

grant execute on function p8_core.delete_session to p8_api;
