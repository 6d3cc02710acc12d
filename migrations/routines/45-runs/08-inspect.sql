-- What each step needs. It never changes during a run, so it is no part of p8_core.get_run.
create or replace function p8_core.get_run_graph(_run_id uuid) returns json
language plpgsql stable as $$
declare
  run_version int := (select version_id from p8_core.runs where id = _run_id);
begin
  if run_version is null then
    perform p8_core.refuse(404, format('there is no run %s', _run_id));
  end if;
  return json_build_object('steps', array(
    select json_build_object('id', step.name, 'is_undo', step.role = 'undo', 'needs', array(
      select need.name from p8_core.workflow_steps need
      where need.version_id = run_version and need.step_no = any (step.needs) order by need.step_no
    ))
    from p8_core.workflow_steps step
    where step.version_id = run_version and step.role <> 'template' and step.kind <> 'end'
    order by step.step_no
  ));
end $$;

-- A step's input as a reader is shown it: a statement with its values, a URL in one piece, and no header's value.
create or replace function p8_core.shown_input(
  _run p8_core.runs, _step p8_core.workflow_steps, _item int, out input jsonb, out note text
)
language plpgsql stable as $$
declare
  statement jsonb := coalesce(_step.spec -> 'statement', _step.spec -> 'rows');
begin
  select rendered::jsonb, error into input, note
  from p8_core.try_render(coalesce(statement -> 'values', _step.input), _run, _step.step_no, _item);
  if note is not null then
    return;
  elsif statement is not null then
    input := jsonb_build_object('values', input, 'statement', format(
      statement ->> 'text', variadic array(select '$' || place from generate_series(1, jsonb_array_length(input)) place)
    ));
  elsif _step.kind = 'rest' then
    input := (input - 'headers') || jsonb_strip_nulls(jsonb_build_object(
      'method', _step.spec -> 'method',
      'url', (select string_agg(part, '') from jsonb_array_elements_text(input -> 'url') part),
      'headers', (select jsonb_object_agg(name, '(hidden)'::text) from jsonb_object_keys(input -> 'headers') name)
    ));
  end if;
end $$;

-- Inputs are not stored, so this renders one again. It holds a part of the definition, which the caller must be able to read.
create or replace function p8_core.get_step(_run_id uuid, _step text, _index int default -1) returns json
language plpgsql stable security definer as $$
declare
  run p8_core.runs;
  step p8_core.workflow_steps;
  input jsonb;
  note text;
begin
  select * into run from p8_core.runs where id = _run_id and p8_core.may('read', tenant_id, owner_id);
  select * into step from p8_core.workflow_steps
  where version_id = run.version_id and name = _step and kind <> 'end' and (role = 'template') = (_index >= 0);
  if not found or _index >= 0 and not exists (
    select from p8_core.matrix_items where (run_id, step_no, item) = (run.id, step.step_no, _index)
  ) then
    perform p8_core.refuse(404, 'there is no such run, step or item');
  end if;

  -- A turn's input is its question, and a plan is in the messages of the turn that wrote it.
  if not (run.kind in ('agent', 'plan') or p8.can('definitions.write') or exists (
    select from p8_core.definitions where version_id = run.version_id and p8_core.may_use(roles)
  )) then
    note := 'you may not read this version of the workflow';
  elsif not exists (
    select from p8_core.open_steps where (run_id, step_no, item) = (run.id, step.step_no, _index)
    union all
    select from p8_core.step_results where (run_id, step_no, item) = (run.id, step.step_no, _index) and status <> 'skipped'
  ) then
    note := 'the step has not run';
  else
    select * into input, note from p8_core.shown_input(run, step, _index);
  end if;

  return json_build_object('input', input, 'note', note, 'children', array(
    select json_build_object('id', child.id, 'workflow', child.workflow, 'status', shown.status)
    from p8_core.runs child join p8.runs shown using (id)
    where (child.parent_id, child.parent_step_no, child.parent_item) = (run.id, step.step_no, _index)
    order by child.id desc
    limit 100
  ));
end $$;

grant execute on function p8_core.get_run_graph, p8_core.get_step to p8_api;
