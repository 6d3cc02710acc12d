create or replace view p8.model_calls with (security_invoker) as
select
  made.owner_id, made.session_id, made.run_id, made.agent, made.purpose, made.reply ->> 'model' as model,
  tokens.input_tokens, tokens.cached_input_tokens, tokens.output_tokens, made.created_at
from (
  select m.owner_id, m.session_id, t.run_id, t.agent, 'turn' as purpose, m.content as reply, m.created_at
  from p8_core.messages m
  join p8_core.turns t using (session_id, branch, turn)
  where m.role = 'assistant'
  union all
  select owner_id, session_id, run_id, agent, 'summary', reply, created_at
  from p8_core.summaries, json_array_elements(calls) reply
) made
cross join json_to_record(made.reply -> 'usage') tokens (input_tokens bigint, cached_input_tokens bigint, output_tokens bigint)
where tokens.input_tokens is not null;

create or replace function p8_core.usage_between(_since timestamptz, _until timestamptz)
returns table (agent text, model text, model_calls bigint, input_tokens bigint, cached_input_tokens bigint, output_tokens bigint)
language sql stable
begin atomic
  select agent, model, count(*), sum(input_tokens)::bigint, sum(cached_input_tokens)::bigint, sum(output_tokens)::bigint
  from p8.model_calls
  where created_at >= _since and created_at < _until
  group by agent, model;
end;

create or replace view p8.usage with (security_invoker) as
select * from p8_core.usage_between('-infinity', 'infinity');

create or replace function p8_core.list_usage(_since timestamptz default '-infinity', _until timestamptz default 'infinity')
returns json
language sql stable as $$
  select json_build_object('items', coalesce(json_agg(sums order by agent, model), '[]'), 'next', null)
  from p8_core.usage_between(_since, _until) sums
$$;

grant select on p8.model_calls, p8.usage to p8_caller;
grant execute on function p8_core.usage_between to p8_caller;
grant execute on function p8_core.list_usage to p8_api;
