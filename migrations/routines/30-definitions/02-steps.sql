-- Fills in the types of the statements in compiled steps. Gives {steps, warnings}.
create or replace function p8_core.type_steps(_steps jsonb) returns jsonb
language plpgsql as $$
declare
  step jsonb;
  place text[];
  inferred jsonb;
  steps jsonb[] := '{}';
  warnings jsonb[] := '{}';
begin
  for step in select jsonb_array_elements(_steps) loop
    for place in values ('{condition}'::text[]), ('{spec,statement}'), ('{spec,rows}'), ('{spec,repeat,while}') loop
      continue when jsonb_typeof(step #> place) is distinct from 'object';
      inferred := p8_core.infer_types(step #> place);
      step := jsonb_set(step, place || '{types}', inferred -> 'types');
      -- Only a warning, since the table may come later.
      if inferred ? 'error' then
        warnings := array_append(warnings, jsonb_build_object(
          'step_no', coalesce(step ->> 'matrix_no', step ->> 'step_no')::int, 'message', inferred -> 'error'
        ));
      end if;
    end loop;
    steps := array_append(steps, step);
  end loop;
  return jsonb_build_object('steps', steps, 'warnings', warnings);
end $$;

create or replace function p8_core.store_steps(_version_id int, _steps jsonb) returns void
language sql as $$
  insert into p8_core.workflow_steps
  select typed.*
  from jsonb_array_elements(_steps) step,
    jsonb_populate_record(null::p8_core.workflow_steps, step || jsonb_build_object('version_id', _version_id)) typed;
$$;
