-- Stores a run and takes it as far as the allowance goes. With a key that the caller has used, returns that run instead.
create or replace function p8_core.start(
  _run p8_core.runs, _allowance p8_core.allowance, out id uuid, out created boolean, out progress p8_core.progress
)
language plpgsql as $$
declare
  earlier p8_core.runs;
begin
  if length(_run.idempotency_key) not between 1 and 255 then
    perform p8_core.refuse(400, 'an idempotency key has 1 to 255 characters');
  end if;

  insert into p8_core.runs values (_run.*) on conflict do nothing;
  created := found;
  if created then
    id := _run.id;
    progress := p8_core.drive(p8_core.frontier(_run), _allowance);
    return;
  end if;

  select * into earlier from p8_core.runs
  where tenant_id = _run.tenant_id and owner_id = _run.owner_id and kind = _run.kind and workflow = _run.workflow
    and idempotency_key = _run.idempotency_key;
  if earlier.input is distinct from _run.input then
    perform p8_core.refuse(409, 'this idempotency key was already used with another input');
  end if;
  id := earlier.id;
end $$;

-- The API checks the input against the whole schema. Until it has done so for the current version, it is handed that
-- schema instead of a run, so that a start usually takes one round trip.
create or replace function p8_core.start_run(
  _kind text, _name text, _input jsonb, _allowance jsonb, _checked_version_id int default null, _idempotency_key text default null
) returns json
language plpgsql security definer as $$
declare
  caller p8_core.identity := p8_core.require('data.write');
  version p8_core.definition_versions := p8_core.runnable_version(_kind, _name);
  run p8_core.runs;
begin
  if json_typeof(version.compiled -> 'input_schema') = 'object' and version.id is distinct from _checked_version_id then
    return json_build_object('unchecked', json_build_object('version_id', version.id, 'schema', version.compiled -> 'input_schema'));
  end if;

  run := p8_core.new_run(version, _input, caller);
  run.idempotency_key := _idempotency_key;
  set constraints all immediate;
  return to_json(p8_core.start(run, p8_core.allowance(_allowance)));
end $$;

-- With `_steps` given, it also reads a new run as p8_core.get_run does, under the caller's policies.
create or replace function p8_core.start_and_read(
  _kind text, _name text, _input jsonb, _allowance jsonb, _checked_version_id int default null, _idempotency_key text default null,
  _steps boolean default null, _only_if_over boolean default false
) returns json
language plpgsql as $$
declare
  started json := p8_core.start_run(_kind, _name, _input, _allowance, _checked_version_id, _idempotency_key);
  run json;
begin
  if _steps is not null and (not _only_if_over or json_array_length(started #> '{progress, ended}') > 0) then
    run := case when started ->> 'created' = 'true' and p8.can('data.read') then p8_core.get_run((started ->> 'id')::uuid, _only_if_over, _steps) end;
  end if;
  return json_build_object('started', started, 'run', run);
end $$;

grant execute on function p8_core.start_run, p8_core.start_and_read to p8_api;

-- A short SQL-only run has finished when this returns. Called from a step, it only enqueues.
create or replace function p8.start_workflow(workflow text, input jsonb default '{}', idempotency_key text default null)
returns uuid
language plpgsql security definer as $$
declare
  allowance p8_core.allowance := p8_core.allowance('{"user_sql": true}');
  run p8_core.runs;
begin
  if (p8_core.require('data.write')).depth > 0 then
    allowance.steps := 0;
  end if;
  if octet_length(input::text) > 5 * 1024 * 1024 or input @? 'strict $.**{65}' then
    perform p8_core.refuse(413, 'the input is over the limit of 5 MB, or of 64 levels of nesting');
  end if;
  run := p8_core.new_run(p8_core.runnable_version('workflow', workflow), input);
  run.idempotency_key := idempotency_key;
  return (p8_core.start(run, allowance)).id;
end $$;

grant execute on function p8.start_workflow to p8_caller;
