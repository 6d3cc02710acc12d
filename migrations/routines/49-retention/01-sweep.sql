-- Deletes the rows of finished roots among the next page of runs. Gives the page's last id, or null after the last page.
-- An id starts with its run's time, so the primary key finds the old ones. An index on finished_at would cost every
-- run's ending its HOT update.
create or replace function p8_core.prune_roots(_cutoff timestamptz, _after uuid) returns uuid
language plpgsql as $$
declare
  page_size constant int := 250;
  cutoff_id uuid := rpad(lpad(to_hex(greatest(0, extract(epoch from _cutoff) * 1000)::bigint), 12, '0'), 32, '0');
  page uuid[] := array(select id from p8_core.runs where id > _after and id < cutoff_id order by id limit page_size);
  -- The lock and its second look at the row settle a race with /retry, one way or the other.
  finished uuid[] := array(
    select id from p8_core.runs
    where id = any (page) and parent_id is null and finished_at < _cutoff and compensation <> 'running'
    for update skip locked
  );
begin
  if finished <> '{}' then
    with pruned as (
      delete from p8_core.runs
      -- A child can still be undoing under a root that went on without it.
      where id = any (array(select unnest(finished) except select root_id from p8_core.open_steps where root_id = any (finished)))
      returning id
    )
    insert into p8_core.pruned_runs select id from pruned;
  end if;
  return page[page_size];
end $$;

-- Does one bounded batch, and says whether there is more. A sweep keeps its place between calls and starts again only
-- after a pause, so the old runs that it spares are looked at once in that time.
create or replace function p8_core.prune(_retention_days float8) returns boolean
language plpgsql security definer set jit = off as $$
declare
  moment timestamptz := p8_core.now();
  kept interval := make_interval(secs => _retention_days * 86400);
  pause interval := least(interval '1 hour', kept / 10);
  sweep p8_core.retention;
begin
  select * into sweep from p8_core.retention
  where after_id is not null or swept_at not between moment - pause and moment + pause
  for update skip locked;
  if not found then
    return false;
  elsif p8_core.prune_remains() or p8_core.prune_firings(moment - kept) then
    return true;
  end if;

  sweep.after_id := p8_core.prune_roots(moment - kept, coalesce(sweep.after_id, '00000000-0000-0000-0000-000000000000'));
  -- The sweep is not over until the last page's remains have gone too.
  if sweep.after_id is null and exists (select from p8_core.pruned_runs) then
    sweep.after_id := 'ffffffff-ffff-ffff-ffff-ffffffffffff';
  end if;
  update p8_core.retention set after_id = sweep.after_id, swept_at = moment;
  return sweep.after_id is not null;
end $$;

grant execute on function p8_core.prune to p8_tick;
