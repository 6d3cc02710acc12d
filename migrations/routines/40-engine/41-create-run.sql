-- The current version of a workflow, or of an agent's turn, if the caller, who is somebody, may use it.
create or replace function p8_core.runnable_version(_kind text, _name text) returns p8_core.definition_versions
language plpgsql stable as $$
declare
  version p8_core.definition_versions;
begin
  select v.id, v.kind, v.name, v.version, null, v.compiled into version
  from p8_core.definitions d
  join p8_core.definition_versions v on v.id = d.version_id
  where d.kind = _kind and d.name = _name and (d.roles is null or p8_core.may_use(d.roles));
  if not found then
    perform p8_core.refuse(404, format('there is no %s named %s', _kind, to_json(left(_name, 200))));
  end if;
  return version;
end $$;

-- A run for the caller, not yet stored. Of the input's schema only `required` is checked here; TypeScript checks the rest.
-- `_caller` is for one who is already known to have data.write.
create or replace function p8_core.new_run(_version p8_core.definition_versions, _input jsonb, _caller p8_core.identity default null)
returns p8_core.runs
language plpgsql as $$
declare
  -- Lambda's own loop detection is off, so this is what stops a workflow that starts itself.
  max_depth constant int := 32;
  caller p8_core.identity := coalesce(_caller, p8_core.require('data.write'));
  required json := _version.compiled -> 'input_schema' -> 'required';
  missing text;
  run p8_core.runs;
begin
  if caller.depth >= max_depth then
    perform p8_core.refuse(400, format('runs are nested deeper than the limit of %s', max_depth));
  end if;
  if required is not null then
    select string_agg(key, ', ') into missing from json_array_elements_text(required) as key where _input -> key is null;
    if missing is not null then
      perform p8_core.refuse(400, format('the input of %s lacks %s', _version.name, missing));
    end if;
  end if;

  run.id := uuidv7();
  run.root_id := run.id;
  run.tenant_id := caller.tenant_id;
  run.owner_id := caller.user_id;
  run.depth := caller.depth;
  run.version_id := _version.id;
  run.version := _version.version;
  run.kind := _version.kind;
  run.workflow := _version.name;
  run.status := 'running';
  run.compensation := 'none';
  run.one_at_a_time := false;
  run.created_at := p8_core.now();
  run.input := coalesce(nullif(_input, 'null'), '{}');
  return run;
end $$;

-- The steps that have not settled and whose needs all have: the first steps of a new run, or where a retried one goes on.
create or replace function p8_core.frontier(_run p8_core.runs, _settled int[] default '{}', _skipped int[] default null)
returns p8_core.task[]
language plpgsql stable as $$
begin
  return array(
    select p8_core.task(
      _run.id, step_no, '{-1}', case when needs <> '{}' and needs <@ _skipped then 'skipped' else 'new' end
    )
    from p8_core.workflow_steps
    where version_id = _run.version_id and role = 'main' and needs <@ _settled and step_no <> all (_settled)
    order by step_no
  );
end $$;

-- Takes a run that failed or was cancelled back to the steps that did not succeed. A failure that the workflow went on
-- from stands, since later steps have already acted on it.
create or replace function p8_core.reopen_run(_run p8_core.runs) returns p8_core.task[]
language plpgsql as $$
begin
  delete from p8_core.step_results
  where run_id = _run.id and status in ('failed', 'cancelled') and not p8_core.stands(_run, step_no);
  update p8_core.runs set status = 'running', error = null, finished_at = null where id = _run.id;
  return (
    select p8_core.frontier(_run, coalesce(array_agg(step_no), '{}'), array_agg(step_no) filter (where status = 'skipped'))
    from p8_core.step_results where run_id = _run.id and item = -1
  );
end $$;
