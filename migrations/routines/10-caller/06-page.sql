-- Every list is `{items, next}`. Give it up to `_limit` + 1 items, and for each the cursor that goes on after it.
create or replace function p8_core.page(_items json[], _cursors text[], _limit int) returns json
language sql stable
return json_build_object(
  'items', coalesce(_items[:_limit], '{}'), 'next', case when cardinality(_items) > _limit then _cursors[_limit] end
);

grant execute on function p8_core.page to p8_caller;
