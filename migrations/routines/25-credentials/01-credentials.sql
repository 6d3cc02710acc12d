drop policy if exists p8_read on p8_core.credentials;
create policy p8_read on p8_core.credentials for select to p8_api
using (tenant_id = (select p8_core.tenant_if('tenant.manage')));

grant select (tenant_id, name, origins, key_id, updated_at) on p8_core.credentials to p8_api;

create or replace function p8_core.list_credentials(_limit int, _after text default '') returns json
language plpgsql stable as $$
begin
  perform p8_core.require('tenant.manage');
  return (
    select p8_core.page(array_agg(to_json(listed)), array_agg(name), _limit)
    from (
      select name, origins, key_id, updated_at from p8_core.credentials where name > _after order by name limit _limit + 1
    ) listed
  );
end $$;

create or replace function p8_core.put_credential(_name text, _origins jsonb, _key_id text, _ciphertext text) returns json
language plpgsql security definer as $$
declare
  caller p8_core.identity := p8_core.require('tenant.manage');
  moment timestamptz := p8_core.now();
begin
  insert into p8_core.credentials values (caller.tenant_id, _name, _origins, _key_id, _ciphertext, moment)
  on conflict (tenant_id, name) do update
  set origins = _origins, key_id = _key_id, ciphertext = _ciphertext, updated_at = moment;
  return json_build_object('name', _name, 'origins', _origins, 'key_id', _key_id, 'updated_at', moment);
end $$;

create or replace function p8_core.delete_credential(_name text) returns void
language plpgsql security definer as $$
declare
  caller p8_core.identity := p8_core.require('tenant.manage');
begin
  delete from p8_core.credentials where tenant_id = caller.tenant_id and name = _name;
  if not found then
    perform p8_core.refuse(404, 'there is no such credential');
  end if;
end $$;

-- The only way to the ciphertext. It is for the process that makes the call, so no step or SQL login may run it.
create or replace function p8_core.get_credential(_tenant_id uuid, _name text) returns json
language sql stable security definer
return (
  select json_build_object('origins', origins, 'keyId', key_id, 'ciphertext', ciphertext)
  from p8_core.credentials
  where tenant_id = _tenant_id and name = _name
);

grant execute on function p8_core.list_credentials, p8_core.put_credential, p8_core.delete_credential to p8_api;
grant execute on function p8_core.get_credential to p8_runner;
