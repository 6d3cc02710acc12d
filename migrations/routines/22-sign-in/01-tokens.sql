-- Each new token clears away more than one old one, so the table needs no sweep of its own.
create or replace function p8_core.prune_tokens() returns void
language sql as $$
  delete from p8_core.api_keys where id in (
    select id from p8_core.api_keys where kind <> 'key' and expires_at < (select p8_core.now())
    limit 100 for update skip locked
  );
$$;

-- The user with this id or name, if the caller could make them a key. `_create` adds a member who is not there yet.
create or replace function p8_core.token_holder(_user text, _tenant text, _create boolean) returns p8_core.users
language plpgsql as $$
declare
  tenant uuid := case when _tenant is null then p8.tenant_id() else (select id from p8_core.tenants where name = _tenant) end;
  holder_id uuid := coalesce(
    (select id from p8_core.users where id = p8_core.uuid_or_null(_user) and (_tenant is null or tenant_id = tenant)
      and (id = p8.user_id() or p8_core.looks_after(tenant_id))),
    (select id from p8_core.users where (tenant_id, name) = (tenant, _user))
  );
begin
  if _create and not p8.can('deployment.manage') then
    perform p8_core.require('tenant.manage');
  end if;
  if _create and holder_id is null then
    tenant := (p8_core.tenant_to_join(_tenant)).id;
    insert into p8_core.users (tenant_id, name, roles) values (tenant, _user, '{member}') on conflict do nothing;
    select id into holder_id from p8_core.users where (tenant_id, name) = (tenant, _user);
  end if;
  return p8_core.require_key_holder(holder_id, format('there is no user %s', to_json(_user)));
end $$;

create or replace function p8_core.create_token(
  _user text, _agents jsonb, _seconds float8, _key_hash text, _maker_hash text, _create boolean, _tenant text default null
) returns json
language plpgsql security definer as $$
declare
  maker p8_core.api_keys := p8_core.live_key(_maker_hash);
  holder p8_core.users := p8_core.token_holder(_user, _tenant, _create);
  agents text[] := array(select distinct jsonb_array_elements_text(_agents));
  ends_at timestamptz := least(p8_core.now() + make_interval(secs => _seconds), maker.expires_at);
  makers_seal text;
begin
  perform p8_core.prune_tokens();
  insert into p8_core.api_keys (tenant_id, owner_id, key_hash, expires_at, kind, agents, maker_id)
  values (holder.tenant_id, holder.id, _key_hash, ends_at, 'token', agents, maker.id);

  -- A mistyped agent, or one that the user may not ask, is the backend's to fix and not the browser's to find.
  makers_seal := p8_core.seal(holder.id);
  perform p8_core.runnable_version('agent', agent) from unnest(agents) as agent;
  perform p8_core.unseal(makers_seal);
  return json_build_object('user', holder.id, 'expires_at', ends_at);
end $$;

grant execute on function p8_core.create_token to p8_api;
