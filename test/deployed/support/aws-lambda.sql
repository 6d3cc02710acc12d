-- A double of Aurora's extension, with the four signatures that AWS documents. A call is written to the server's log,
-- which the harness follows: as on Aurora, it leaves before the commit, and a rollback does not take it back.
create schema aws_commons;
create schema aws_lambda;
create type aws_commons._lambda_function_arn_1 as (function_name text, region text);

do $$
declare
  signature record;
begin
  for signature in
    select * from (values ('json'), ('jsonb')) as payloads (payload_type), (values
      ('text', 'region text default null,', '$1'),
      ('aws_commons._lambda_function_arn_1', '', '($1).function_name')
    ) as names (name_type, region, name)
  loop
    execute format($create$
      create function aws_lambda.invoke(
        function_name %2$s, inout payload %1$s, %3$s invocation_type text default 'RequestResponse',
        log_type text default 'None', context %1$s default null, qualifier varchar(128) default null,
        out status_code int, out executed_version text, out log_result text
      ) language plpgsql as $body$
      begin
        if invocation_type <> 'Event' then
          raise exception 'this double cannot wait for a function';
        end if;
        raise log 'aws_lambda.invoke %%', jsonb_build_object('name', %4$s, 'event', payload);
        status_code := 202;
      end $body$
    $create$, signature.payload_type, signature.name_type, signature.region, signature.name);
  end loop;
end $$;

revoke execute on all functions in schema aws_lambda from public;
