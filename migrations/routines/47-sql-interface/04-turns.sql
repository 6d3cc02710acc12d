-- Starts a turn, which a runner takes once the caller has committed. Null stands for each argument's default.
create or replace function p8.run(
  question text, "limit" int default null, model text default null, agent text default null, session text default null
) returns uuid
language plpgsql security definer as $$
declare
  run p8_core.runs;
begin
  perform p8_core.require('data.write');
  if question is null or question !~ '\S' then
    perform p8_core.refuse(400, 'question: must not be empty');
  elsif octet_length(question) > 5 * 1024 * 1024 then
    perform p8_core.refuse(413, 'question: is over the limit of 5 MB');
  elsif "limit" not between 1 and 1000 then
    perform p8_core.refuse(400, 'limit: must be from 1 to 1000');
  elsif length(session) not between 1 and 200 then
    perform p8_core.refuse(400, 'session: must have 1 to 200 characters');
  elsif model is not null then
    perform p8_core.find_model(model);
  end if;

  run := p8_core.new_run(
    p8_core.runnable_version('agent', coalesce(agent, 'General')),
    jsonb_strip_nulls(jsonb_build_object('input', question, 'limit', "limit", 'model', model, 'session', session))
  );
  return (p8_core.start(run, p8_core.allowance('{}'))).id;
end $$;

-- Asks, and waits as p8.wait does. Without an answer by then, the turn goes on, and `run_id` says where to look.
create or replace procedure p8.percolate(
  question text, model text default null, agent text default null, session text default null, timeout interval default null,
  inout answer text default null, inout run_id uuid default null, inout status text default null, inout error text default null
)
language plpgsql as $$
declare
  output jsonb;
begin
  run_id := p8.run(question, null, model, agent, session);
  call p8.wait(run_id, timeout, status, output, error);
  answer := output #>> '{}';
end $$;

grant execute on routine p8.run, p8.percolate to p8_client;
