call p8_core.protect('p8_core.summaries');

create or replace view p8.summaries with (security_invoker) as
select session_id, branch, through, text, run_id, created_at from p8_core.summaries;

grant select on p8.summaries to p8_caller;

create or replace function p8_core.get_session(_session text, _branch text default 'main') returns json
language plpgsql stable as $$
declare
  session uuid := p8_core.find_session(_session);
begin
  return (
    select to_json(shown) from (
      select s.*, (
        select json_build_object('through', through, 'text', text, 'run_id', run_id, 'created_at', created_at)
        from p8.summaries where (session_id, branch) = (session, _branch) order by through desc limit 1
      ) as summary
      from p8.sessions s where s.id = session
    ) as shown
  );
end $$;

grant execute on function p8_core.get_session to p8_api;
