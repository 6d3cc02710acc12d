-- Those of these roles that an issuer may give: none that reaches past one tenant, and not the service user's.
create or replace function p8_core.issuable_roles(_roles jsonb) returns text[]
language sql stable
return (
  select array_agg(name order by name) from p8_core.roles
  where _roles ? name and name <> 'service' and not permissions && '{deployment.manage, definitions.write}'
);

create or replace function p8_core.issuer_tenant(_name text, _create boolean) returns uuid
language plpgsql as $$
declare
  tenant uuid;
begin
  insert into p8_core.tenants (name) select _name where _create on conflict do nothing;
  select id into tenant from p8_core.tenants where name = _name;
  if not found then
    perform p8_core.refuse(403, format('there is no tenant %s; an operator has to make it first', to_json(_name)));
  end if;
  return tenant;
end $$;

-- Records a JWT that the server has verified, which from then on is checked like a key. Without `_claimed_roles`, a user
-- keeps the roles that they have. Only a newer JWT changes them: the hash cannot tell, since a signature has many spellings.
create or replace function p8_core.sign_in(
  _key_hash text, _expires_at float8, _issuer text, _subject text, _tenant text, _create_tenant boolean, _name text,
  _default_roles jsonb, _claimed_roles jsonb default null, _issued_at float8 default null
) returns json
language plpgsql security definer as $$
declare
  given text[] := coalesce(p8_core.issuable_roles(_claimed_roles), p8_core.issuable_roles(_default_roles));
  holder p8_core.users;
begin
  if exists (select from p8_core.api_keys where key_hash = _key_hash) then
    return p8_core.authenticate(_key_hash);
  elsif given is null then
    perform p8_core.refuse(403, format('none of the roles %s exists and may be given at sign-in', _default_roles));
  end if;

  insert into p8_core.users as u (tenant_id, name, roles, issuer, subject, issued_at)
  values (p8_core.issuer_tenant(_tenant, _create_tenant), _name, given, _issuer, _subject, to_timestamp(_issued_at))
  on conflict (tenant_id, name) do update set
    roles = case when _claimed_roles is null or excluded.issued_at <= u.issued_at then u.roles else given end,
    issued_at = greatest(u.issued_at, excluded.issued_at)
  where (u.issuer, u.subject) = (_issuer, _subject)
  returning * into holder;
  if not found then
    perform p8_core.refuse(403, format('the name %s belongs to a user who does not sign in with this account', to_json(_name)));
  end if;

  perform p8_core.prune_tokens();
  insert into p8_core.api_keys (tenant_id, owner_id, key_hash, expires_at, kind)
  values (holder.tenant_id, holder.id, _key_hash, to_timestamp(_expires_at), 'jwt')
  on conflict do nothing;
  return p8_core.authenticate(_key_hash);
end $$;

grant execute on function p8_core.sign_in to p8_api;
