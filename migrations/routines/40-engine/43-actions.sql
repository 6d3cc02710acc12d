create or replace function p8_core.step_rows(
  _statement jsonb, _run p8_core.runs, _step p8_core.workflow_steps, _item int, _last jsonb, _max_rows int, _max_bytes int
) returns text[]
language sql
return p8_core.run_statement(
  _statement, p8_core.render(_statement -> 'values', _run, _step.step_no, _item, _last)::jsonb, _max_rows, _max_bytes
);

create or replace function p8_core.holds(
  _condition jsonb, _run p8_core.runs, _step p8_core.workflow_steps, _item int, _last jsonb default null
) returns boolean
language sql
return cardinality(p8_core.step_rows(_condition, _run, _step, _item, _last, 0, 0)) > 0;

-- Postgres reads `500ms`, `30s`, `5m`, `2h`, `7d` and plain seconds as we mean them.
create or replace function p8_core.duration(_value jsonb) returns interval
language plpgsql as $$
begin
  if (_value #>> '{}' ~ '^\s*\d+(\.\d+)?\s*(ms|s|m|h|d)?\s*$') is not true then
    perform p8_core.refuse(400, format('%s is not a duration; write seconds, or 500ms, 30s, 5m, 2h or 7d', left(_value::text, 100)));
  elsif (_value #>> '{}')::interval > '3650 days' then
    perform p8_core.refuse(400, 'the duration is over the limit of 3650d');
  end if;
  return make_interval(secs => extract(epoch from (_value #>> '{}')::interval));
end $$;

create or replace function p8_core.act(_run p8_core.runs, _step p8_core.workflow_steps, _item int) returns p8_core.attempted
language plpgsql as $$
declare
  input text;
  json_rows text[];
  result jsonb;
begin
  if _step.kind in ('save', 'fail', 'timer', 'signal', 'work', 'end') then
    input := p8_core.render(_step.input, _run, _step.step_no, _item);
  end if;

  case _step.kind
    when 'sql' then
      json_rows := p8_core.step_rows(_step.spec -> 'statement', _run, _step, _item, null, 2147483647, p8_core.max_result_bytes());
      if cardinality(json_rows) = 0 then
        return p8_core.ending(p8_core.outcome(_item, 'succeeded', '[]'));
      end if;
      result := p8_core.checked_result('[' || array_to_string(json_rows, ',') || ']');
    when 'p8ql' then
      return p8_core.ending(p8_core.query_step(_run, _step, _item));
    when 'end' then
      result := p8_core.checked_result(input);
    when 'save' then
      result := (p8_core.run_sandboxed(
        'select p8.save_records($1 ->> 0, $1 -> 1) as saved', jsonb_build_array(_step.spec -> 'entity', input::jsonb), 1, 100
      ))[1];
    when 'fail' then
      return p8_core.ending(p8_core.failure(_item, coalesce(input::jsonb #>> '{}', 'failed')));
    when 'timer' then
      perform p8_core.park(_run, _step, array[_item], 'waiting', p8_core.now() + p8_core.duration(input::jsonb));
    when 'work' then
      perform p8_core.park(_run, _step, array[_item], 'offered', p8_core.now());
    when 'signal' then
      select value into result from p8_core.signals where run_id = _run.id and step_no = _step.step_no and item = _item;
      if not found then
        perform p8_core.park(_run, _step, array[_item], 'waiting', p8_core.now() + make_interval(secs => _step.timeout_seconds));
      end if;
    when 'matrix' then
      return (null, p8_core.begin_matrix(_run, _step))::p8_core.attempted;
  end case;

  return case when result is not null then p8_core.ending(p8_core.outcome(_item, 'succeeded', result)) end;
end $$;

create or replace function p8_core.is_outbound(_step p8_core.workflow_steps) returns boolean
language sql immutable
return _step.kind in ('rest', 'embed', 'agent', 'tool') or _step.spec ? 'embeds';

-- A step's condition and action, in one subtransaction: its effect and its status commit together or not at all.
-- Beside the usual statuses, `admitted` is an outbound step whose condition held, and `interrupted` the statement timeout.
create or replace function p8_core.attempt(_run p8_core.runs, _step p8_core.workflow_steps, _item int, _stage text)
returns p8_core.attempted
language plpgsql as $$
declare
  hint text;
begin
  return case
    when _stage <> 'admitted' and _step.condition is not null and not p8_core.holds(_step.condition, _run, _step, _item)
      then p8_core.ending(p8_core.outcome(_item, 'skipped'))
    when p8_core.is_outbound(_step) then p8_core.ending(p8_core.outcome(_item, 'admitted'))
    when _step.kind = 'workflow' then p8_core.begin_child(_run, _step, _item)
    else p8_core.act(_run, _step, _item)
  end;
exception
  when query_canceled then
    return p8_core.ending(p8_core.outcome(_item, 'interrupted'));
  when serialization_failure or deadlock_detected or lock_not_available then
    -- Without a user's SQL, the limit on waiting is the caller's own, and no fault of the step.
    if sqlstate = '55P03' and not p8_core.runs_user_sql(_step, _stage) then
      raise;
    end if;
    return p8_core.ending(p8_core.failure(_item, sqlerrm, true));
  when others then
    -- Never the error's detail, which can quote a row that the owner may not see.
    get stacked diagnostics hint = pg_exception_hint;
    if sqlerrm ~ 'ON CONFLICT specification|unique constraint "_' then
      hint := 'To overwrite a record that has the same key, write ON CONFLICT (record_key)';
    end if;
    return p8_core.ending(p8_core.failure(_item, concat_ws('. ', sqlerrm, nullif(hint, ''))));
end $$;
