-- The steps of a version that is one outbound step: it is given the run's input, and its result is the run's output.
create or replace function p8_core.store_lone_step(_version_id int, _name text, _kind text, _spec jsonb, _timeout_seconds float8)
returns void
language sql as $$
  insert into p8_core.workflow_steps (
    version_id, step_no, name, kind, role, needs, dependents, input, spec, timeout_seconds,
    continue_on_failure, max_attempts, backoff_seconds, max_backoff_seconds
  ) values (
    _version_id, 0, _name, _kind, 'main', '{}', '{1}', '[{"source": "input", "path": [], "as_text": false}]',
    _spec, _timeout_seconds, false, 3, 1, 60
  ), (
    _version_id, 1, '$end', 'end', 'main', '{0}', '{}',
    '[{"source": "result", "step_no": 0, "path": [], "default": null, "as_text": false}]', '{}', null, false, 1, 0, 0
  );
$$;

-- Stores a built-in workflow: one outbound step, which is given the run's input. It has versions but no definition, so
-- nobody can start, list or replace it.
create or replace function p8_core.define_builtin(_name text, _kind text, _spec jsonb, _timeout_seconds float8) returns void
language plpgsql as $$
declare
  document jsonb := jsonb_build_object('kind', _kind, 'spec', _spec, 'timeout_seconds', _timeout_seconds);
  latest p8_core.definition_versions := p8_core.builtin_version(_name);
  new_id int;
begin
  if latest.document::jsonb = document then
    return;
  end if;
  insert into p8_core.definition_versions (kind, name, version, document, compiled, digest)
  values ('builtin', _name, coalesce(latest.version, 0) + 1, document, '{}', sha256(convert_to(document::text, 'utf8')))
  returning id into new_id;
  perform p8_core.store_lone_step(new_id, _kind, _kind, _spec, _timeout_seconds);
end $$;

create or replace function p8_core.builtin_version(_name text) returns p8_core.definition_versions
language sql stable as $$
  select * from p8_core.definition_versions where (kind, name) = ('builtin', _name) order by version desc limit 1
$$;

-- Only enqueues, and asks nothing of the caller, so a trigger can start it for whoever owns the row.
create or replace function p8_core.start_builtin(_workflow text, _tenant_id uuid, _owner_id uuid, _input jsonb, _delay interval)
returns uuid
language plpgsql as $$
declare
  version p8_core.definition_versions := p8_core.builtin_version(_workflow);
  new_id uuid := uuidv7();
  run p8_core.runs;
begin
  insert into p8_core.runs (id, root_id, tenant_id, owner_id, version_id, version, depth, kind, workflow, created_at, input)
  values (new_id, new_id, _tenant_id, _owner_id, version.id, version.version, 0, version.kind, version.name, p8_core.now(), _input)
  returning * into run;

  -- A server that only saves records does not know that it has something to relay.
  if current_setting('p8.outbox', true) = 'relayed' then
    perform p8_core.ring_relay();
  end if;
  perform p8_core.park(run, p8_core.step_of(run, 0), '{-1}', 'ready', p8_core.now() + _delay);
  return new_id;
end $$;
