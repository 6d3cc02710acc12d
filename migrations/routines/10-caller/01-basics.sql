-- The engine's one clock. Tests replace it to move time.
create or replace function p8_core.now() returns timestamptz
language sql volatile
return clock_timestamp();

-- packages/database/errors.ts turns the SQLSTATE back into the status.
create or replace function p8_core.refuse(_status int, _message text) returns void
language plpgsql as $$
begin
  raise exception using errcode = 'P8' || _status, message = _message;
end $$;

-- For a statement that several calls share: a lock that one of them meets must not hold up the others.
create or replace function p8_core.wait_briefly() returns boolean
language sql
return set_config('lock_timeout', '20ms', true) is not null;

grant execute on function p8_core.now, p8_core.refuse to p8_caller, p8_relay;
grant execute on function p8_core.wait_briefly to p8_runner;
