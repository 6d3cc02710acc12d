-- The user, if the caller may make and revoke their keys. `_missing` is the 404 for one whom the caller cannot see.
create or replace function p8_core.require_key_holder(_user_id uuid, _missing text) returns p8_core.users
language plpgsql stable as $$
declare
  holder p8_core.users;
begin
  select * into holder from p8_core.users where id = _user_id and (id = p8.user_id() or p8_core.looks_after(tenant_id));
  if not found then
    perform p8_core.refuse(404, _missing);
  end if;
  perform p8_core.require_cover(holder.roles);
  return holder;
end $$;

-- A new key ends no later than the one that made it, or any key could outlive its expiry by making another.
create or replace function p8_core.create_key(
  _user_id uuid, _key_hash text, _maker_hash text, _name text default null, _expires_at timestamptz default null
) returns json
language plpgsql security definer as $$
declare
  holder p8_core.users := p8_core.require_key_holder(_user_id, format('there is no user %s', _user_id));
  made p8_core.api_keys;
begin
  if _expires_at <= p8_core.now() then
    perform p8_core.refuse(400, 'expires_at: must be in the future');
  end if;
  insert into p8_core.api_keys (tenant_id, owner_id, key_hash, name, expires_at)
  values (
    holder.tenant_id, holder.id, _key_hash, _name,
    least(_expires_at, (select expires_at from p8_core.api_keys where key_hash = _maker_hash))
  )
  returning * into made;
  return json_build_object(
    'id', made.id, 'user', made.owner_id, 'name', made.name, 'created_at', made.created_at, 'expires_at', made.expires_at
  );
end $$;

create or replace function p8_core.revoke_key(_key_id uuid) returns void
language plpgsql security definer as $$
begin
  perform p8_core.require_key_holder(
    (select owner_id from p8_core.api_keys where id = _key_id), format('there is no key %s', _key_id)
  );
  update p8_core.api_keys set revoked_at = p8_core.now() where id = _key_id and revoked_at is null;
end $$;

grant execute on function p8_core.create_key, p8_core.revoke_key to p8_api;
