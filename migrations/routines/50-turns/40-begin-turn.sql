-- The agent's tools that are open to the caller, in a fixed order, so that the prompt's prefix can be cached.
create or replace function p8_core.tools_of(_agent json) returns json
language plpgsql stable as $$
begin
  return (
    with chosen as (
      select t.name, bool_or(choice.tools is not null) as named
      from json_to_recordset(_agent -> 'tools') choice (server text, tools text[])
      join p8_core.tools t on t.server = choice.server and (choice.tools is null or t.name = any (choice.tools))
      group by t.name
    )
    select coalesce(
      json_agg(json_build_object('tool', t, 'server', v.compiled, 'named', chosen.named) order by t.name collate "C"), '[]'
    )
    from chosen
    join p8_core.tools t using (name)
    join p8_core.definitions d on (d.kind, d.name) = ('toolserver', t.server)
    join p8_core.definition_versions v on v.id = d.version_id
    where d.roles is null or p8_core.may_use(d.roles)
  );
end $$;

-- All that an attempt needs, in one round trip: a Beginning of packages/agent/store.ts, or {busy_for} seconds.
-- With `_call` it is a delegate's turn. Called as the run's owner.
create or replace function p8_core.begin_turn(
  _lease text, _agent text, _question json,
  _session text default null, _model text default null, _call json default null
) returns json
language plpgsql security definer as $$
declare
  step p8_core.open_steps := p8_core.hold_lease(_lease);
  agent json;
  model json;
  opened p8_core.turns;
  opening record;
begin
  select v.compiled into agent
  from p8_core.definitions d
  join p8_core.definition_versions v on v.id = d.version_id
  where (d.kind, d.name) = ('agent', _agent) and step.owner_id = p8.user_id() and p8_core.may_use(d.roles);
  if not found then
    perform p8_core.refuse(404, format('there is no agent named "%s" that the run''s owner may use', _agent));
  end if;
  model := p8_core.find_model(coalesce(_model, agent ->> 'model'));

  if _call is not null then
    opened := p8_core.open_delegate_turn(step, _call, _agent, _question);
  else
    opening := p8_core.open_turn(
      step, coalesce(_session, concat_ws('/', step.run_id, 'step', step.step_no, nullif(step.item, -1))), _agent, _question
    );
    if opening.busy_for is not null then
      return json_build_object('busy_for', opening.busy_for);
    end if;
    opened := opening.opened;
  end if;
  if opened.status = 'answered' then
    return json_build_object('output', opened.output);
  end if;
  return json_build_object(
    'agent', agent, 'model', model, 'tools', p8_core.tools_of(agent), 'position', opened.turn,
    'turn_id', p8_core.turn_id(opened),
    'branch', opened.branch, 'delegates', p8_core.delegates_of(_agent),
    'skills', p8_core.skills_of(agent), 'bindings', p8_core.bindings_of(agent, step),
    'history', p8_core.history_of(opened, agent, model),
    'messages', (
      select json_agg(m.content order by m.position) from p8_core.messages m
      where (m.session_id, m.branch) = (opened.session_id, opened.branch) and m.position >= opened.turn
    )
  );
end $$;

grant execute on function p8_core.begin_turn to p8_runner;
