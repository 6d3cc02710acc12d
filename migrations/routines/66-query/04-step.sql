-- A p8ql step that needs no embedding, as the sealed owner. Its result is the rows, and its response the rest.
create or replace function p8_core.query_step(_run p8_core.runs, _step p8_core.workflow_steps, _item int)
returns p8_core.outcome
language plpgsql as $$
declare
  query jsonb;
  reply json;
  outcome p8_core.outcome;
begin
  if _step.spec ? 'statement' then
    reply := p8_core.sql_reply(p8_core.step_rows(
      _step.spec -> 'statement', _run, _step, _item, null, p8_core.max_sql_rows(), p8_core.max_sql_bytes()
    ));
  else
    query := p8_core.bound_query(p8_core.render(_step.input, _run, _step.step_no, _item)::jsonb);
    reply := case
      -- Names often come from an earlier step's rows, and there may have been none.
      when query -> 'terms' = '[]' and query ->> 'mode' in ('LOOKUP', 'RELEVANCE') then p8_core.reply(query ->> 'mode', '{}')
      else (p8_core.read_sandboxed('select p8.run_mode($1) as reply', query, 1, 0))[1]::json -> 'reply'
    end;
  end if;
  outcome := p8_core.outcome(_item, 'succeeded', p8_core.checked_result(reply ->> 'rows'));
  outcome.response := jsonb_build_object(
    'unresolved', reply -> 'unresolved', 'truncated', reply -> 'truncated', 'notes', coalesce(reply ->> 'notes', '[]')::jsonb
  );
  return outcome;
end $$;
