-- Deletes a batch of what pruned runs have left. False when there was nothing. Only a plain index scan marks dead
-- entries as it passes, which keeps each batch of a large run as cheap as the first.
create or replace function p8_core.prune_remains() returns boolean
language plpgsql set enable_seqscan = off set enable_bitmapscan = off as $$
declare
  max_rows constant int := 1000;
  run_ids uuid[] := array(select id from p8_core.pruned_runs order by id limit 250);
  part regclass;
  deleted int;
  more boolean;
begin
  if run_ids = '{}' then
    return false;
  end if;

  with children as (
    delete from p8_core.runs
    where id = any (array(select id from p8_core.runs where parent_id = any (run_ids) limit max_rows))
    returning id, kind, version_id
  ), plan_steps as (
    delete from p8_core.workflow_steps where version_id = any (array(select version_id from children where kind = 'plan'))
  ), plan_versions as (
    delete from p8_core.definition_versions where id = any (array(select version_id from children where kind = 'plan'))
  )
  insert into p8_core.pruned_runs select id from children;
  get diagnostics deleted = row_count;
  more := deleted = max_rows;

  foreach part in array '{p8_core.step_results, p8_core.matrix_items, p8_core.signals, p8_core.approvals}'::regclass[] loop
    execute format('delete from %1$s where ctid = any (array(select ctid from %1$s where run_id = any ($1) limit $2))', part)
    using run_ids, max_rows;
    get diagnostics deleted = row_count;
    more := more or deleted = max_rows;
  end loop;

  if not more then
    delete from p8_core.pruned_runs where id = any (run_ids);
  end if;
  return true;
end $$;

-- Firings are numbered as they are recorded, so the old ones come first. False when there was none to delete.
create or replace function p8_core.prune_firings(_cutoff timestamptz) returns boolean
language plpgsql as $$
begin
  delete from p8_core.schedule_firings
  where id = any (array(select id from p8_core.schedule_firings order by id limit 1000)) and recorded_at < _cutoff;
  return found;
end $$;
