-- Whether a `workflow` step that did not succeed may still have had an effect: one of its children succeeded, or got
-- through a step that writes or calls out and has no undo of its own.
create or replace function p8_core.children_left_effects(_run_id uuid, _step_no int, _item int) returns boolean
language plpgsql stable as $$
begin
  return exists (
    select from p8_core.runs child
    where child.parent_id = _run_id and child.parent_step_no = _step_no and child.parent_item = _item
      and (child.status = 'succeeded' or exists (
        select from p8_core.step_results result
        join p8_core.workflow_steps step on step.version_id = child.version_id and step.step_no = result.step_no
        join p8_core.workflow_steps whole
          on whole.version_id = child.version_id and whole.step_no = coalesce(step.matrix_no, step.step_no)
        where result.run_id = child.id and (result.status = 'succeeded' or result.uncertain)
          and whole.role = 'main' and whole.undo_no is null
          and (step.kind in ('save', 'tool', 'agent', 'work', 'workflow')
            or step.spec #> '{statement, write}' = 'true' or step.spec ->> 'method' not in ('GET', 'HEAD'))
      ))
  );
end $$;

-- Whether a step's outcome is one that the run has gone on from. A matrix's children stand or fall with it.
create or replace function p8_core.stands(_run p8_core.runs, _step_no int) returns boolean
language plpgsql stable as $$
declare
  whole p8_core.workflow_steps := p8_core.step_of(_run, coalesce((p8_core.step_of(_run, _step_no)).matrix_no, _step_no));
begin
  return exists (
    select from p8_core.step_results
    where run_id = _run.id and step_no = whole.step_no and item = -1
      and (status = 'succeeded' or status = 'failed' and whole.continue_on_failure)
  );
end $$;
