create or replace function p8_core.matrix_values(_run p8_core.runs, _step p8_core.workflow_steps) returns jsonb[]
language plpgsql as $$
declare
  max_bytes constant int := 64 * 1024 * 1024;
  max_fanout int := _step.spec -> 'max_fanout';
  json_rows text[];
  given jsonb;
  items jsonb[];
begin
  if _step.spec ? 'rows' then
    json_rows := p8_core.step_rows(_step.spec -> 'rows', _run, _step, -1, null, max_fanout, max_bytes);
    if (select sum(octet_length(json_row) + 1) from unnest(json_rows) as json_row) > max_bytes then
      perform p8_core.refuse(413, 'its rows are over the limit of 64 MB');
    end if;
    items := json_rows::jsonb[];
  else
    given := p8_core.render(_step.input, _run, _step.step_no, -1);
    if jsonb_typeof(given) <> 'array' then
      perform p8_core.refuse(400, format('its rows have to be an array, and are a JSON %s', jsonb_typeof(given)));
    end if;
    items := array(select jsonb_array_elements(given));
  end if;

  if cardinality(items) > max_fanout then
    perform p8_core.refuse(413, format('it has more rows than its max_fanout of %s', max_fanout));
  end if;
  return items;
end $$;

-- After a retry the items are already there, and the children that succeeded keep their results.
create or replace function p8_core.begin_matrix(_run p8_core.runs, _step p8_core.workflow_steps) returns p8_core.task[]
language plpgsql as $$
declare
  template_no int := _step.spec -> 'template_no';
  total int := (select count(*) from p8_core.matrix_items where run_id = _run.id and step_no = template_no);
begin
  if total = 0 then
    insert into p8_core.matrix_items
    select _run.id, _run.tenant_id, _run.owner_id, template_no, ordinality - 1, value
    from unnest(p8_core.matrix_values(_run, _step)) with ordinality as value;
    get diagnostics total = row_count;
  end if;

  insert into p8_core.matrix_tallies (run_id, step_no, total, succeeded, skipped)
  select _run.id, _step.step_no, total, count(*) filter (where status = 'succeeded'), count(*) filter (where status = 'skipped')
  from p8_core.step_results
  where run_id = _run.id and step_no = template_no;
  perform p8_core.park(_run, _step, '{-1}', 'waiting', null);
  return p8_core.tally_children(_run, _step, 0, 0, 0);
end $$;

-- Counts a batch of children with one write, and then fails the matrix, releases more children or finishes it.
create or replace function p8_core.tally_children(
  _run p8_core.runs, _matrix p8_core.workflow_steps, _succeeded int, _skipped int, _failed int
) returns p8_core.task[]
language plpgsql as $$
declare
  template_no int := _matrix.spec -> 'template_no';
  tally p8_core.matrix_tallies;
  failure p8_core.step_results;
  released int[];
  ending p8_core.outcome := p8_core.outcome(-1, 'succeeded');
  tasks p8_core.task[] := '{}';
begin
  select * into tally from p8_core.matrix_tallies where run_id = _run.id and step_no = _matrix.step_no;
  tally.in_flight := tally.in_flight - _succeeded - _skipped - _failed;
  tally.succeeded := tally.succeeded + _succeeded;
  tally.skipped := tally.skipped + _skipped;
  tally.failed := tally.failed + _failed;

  if tally.failed > (tally.total - tally.skipped) * (1 - (_matrix.spec -> 'min_success')::numeric) then
    select * into failure from p8_core.step_results
    where run_id = _run.id and step_no = template_no and status = 'failed' order by item limit 1;
    tasks := p8_core.close_steps(_run, template_no);
    ending := p8_core.failure(-1, format('%s of %s children failed; item %s: %s', tally.failed, tally.total, failure.item, failure.error));
  else
    released := array(
      select waiting.item from (select generate_series(tally.next_item, tally.total - 1)) as waiting (item)
      -- Only after a retry have more children ended than were released.
      where tally.next_item = tally.in_flight + tally.succeeded + tally.skipped + tally.failed
        or (select true from p8_core.step_results r where r.run_id = _run.id and r.step_no = template_no and r.item = waiting.item) is null
      limit (_matrix.spec -> 'concurrency')::int - tally.in_flight
    );
    if tally.in_flight + cardinality(released) > 0 then
      update p8_core.matrix_tallies
      set next_item = coalesce(released[cardinality(released)] + 1, total), in_flight = tally.in_flight + cardinality(released),
        succeeded = tally.succeeded, skipped = tally.skipped, failed = tally.failed
      where run_id = _run.id and step_no = _matrix.step_no;
      return case when released = '{}' then tasks else array[p8_core.task(_run.id, template_no, released)] end;
    end if;
  end if;

  delete from p8_core.matrix_tallies where run_id = _run.id and step_no = _matrix.step_no;
  ending.result := jsonb_build_object('total', tally.total, 'succeeded', tally.succeeded, 'failed', tally.failed);
  return tasks || p8_core.settle(_run, _matrix, array[ending]);
end $$;
