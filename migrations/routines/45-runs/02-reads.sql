-- With `_only_if_over`, null while the run or its compensation goes on, which makes polling cheap.
create or replace function p8_core.get_run(_run_id uuid, _only_if_over boolean default false, _steps boolean default true)
returns json
language plpgsql stable as $$
declare
  run p8.runs;
  steps json[] := '{}';
begin
  select * into run from p8.runs where id = _run_id;
  if not found then
    perform p8_core.refuse(404, format('there is no run %s', _run_id));
  elsif _only_if_over and (run.finished_at is null or run.compensation = 'running') then
    return null;
  end if;

  if _steps then
    steps := array(
      select json_build_object(
        'id', id, 'kind', kind, 'status', status, 'attempts', attempts, 'result', result, 'error', error,
        'started_at', started_at, 'finished_at', finished_at
      )
      from p8.steps where run_id = _run_id order by position
    );
  end if;
  return json_build_object(
    'id', run.id, 'kind', run.kind, 'workflow', run.workflow, 'version', run.version, 'status', run.status,
    'input', run.input, 'output', run.output, 'error', run.error, 'compensation', run.compensation,
    'parent', run.parent_id, 'created_at', run.created_at, 'finished_at', run.finished_at,
    'steps', steps
  );
end $$;

-- Newest first. Without `_parent`, only runs that are nobody's child. Built-in runs come only when asked for.
create or replace function p8_core.list_runs(
  _limit int, _workflow text default null, _status text default null, _after uuid default null, _parent uuid default null,
  _kind text default null, _agents jsonb default null
) returns json
language plpgsql stable set plan_cache_mode = force_custom_plan as $$
declare
  -- Says in an indexable way what the policy says for a member, who may own few of a large tenant's runs.
  only_owner uuid := case when not p8.can('tenant.read') then p8.user_id() end;
  page json;
begin
  select p8_core.page(array_agg(run), array_agg(id::text), _limit) into page
  from (
    select id, json_build_object(
      'id', id, 'kind', kind, 'workflow', workflow, 'version', version, 'status', status, 'error', error,
      'compensation', compensation, 'parent', parent_id, 'created_at', created_at, 'finished_at', finished_at
    ) as run
    from p8.runs
    where (only_owner is null or owner_id = only_owner)
      and (_after is null or id < _after)
      and (_agents is null or p8_core.run_in_reach(id, _agents))
      and (_workflow is null or workflow = _workflow)
      and case when _kind is null then kind <> 'builtin' else kind = _kind end
      and (_status is null or status = _status)
      and case when _parent is null then parent_id is null else parent_id = _parent end
    order by id desc
    limit _limit + 1
  ) newest;
  return page;
end $$;

grant execute on function p8_core.get_run, p8_core.list_runs to p8_api;
