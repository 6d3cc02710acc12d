alter default privileges revoke execute on routines from public;
alter table p8_core.migrations enable row level security;

grant usage on schema p8, entities to p8_caller;
grant usage on schema p8_core to p8_relay, p8_admin;

create table p8_core.deployment (
  one_row boolean primary key default true constraint deployment_has_one_row check (one_row),
  seal_key bytea not null default sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())),
  -- The function that the outbox rings on Aurora.
  relay_arn text
);
insert into p8_core.deployment default values;

create table p8_core.tenants (
  id uuid primary key default gen_random_uuid(),
  name text not null unique,
  created_at timestamptz not null default now()
);

create table p8_core.roles (
  name text primary key,
  permissions text[] not null constraint permissions_are_known check (permissions <@ array[
    'definitions.write', 'deployment.manage', 'tenant.manage', 'tenant.read', 'tenant.write',
    'data.read', 'data.write', 'work.claim'
  ]),
  built_in boolean not null default false
);
insert into p8_core.roles (name, permissions, built_in) values
  ('operator', '{definitions.write, deployment.manage, data.read, data.write}', true),
  ('admin', '{tenant.manage, tenant.read, tenant.write, data.read, data.write, work.claim}', true),
  ('member', '{data.read, data.write}', true),
  ('viewer', '{data.read}', true),
  ('worker', '{work.claim}', true);

create table p8_core.users (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null references p8_core.tenants,
  name text not null,
  roles text[] not null,
  -- Written by a trigger, from the other columns and the roles' permissions.
  identity text not null,
  created_at timestamptz not null default now(),
  -- For a user whom a JWT made: the only account that may sign in under this name.
  issuer text,
  subject text,
  -- The `iat` of the newest JWT, so that an older one cannot bring back a role.
  issued_at timestamptz,
  unique (tenant_id, name),
  unique (tenant_id, id)
);

create table p8_core.api_keys (
  id uuid primary key default uuidv7(),
  tenant_id uuid not null,
  owner_id uuid not null,
  -- SHA-256 in hex. A key is 256 random bits, so a slow hash would add nothing.
  key_hash text not null unique,
  name text,
  created_at timestamptz not null default now(),
  expires_at timestamptz,
  revoked_at timestamptz,
  -- A token reaches only its agents, and ends with its maker. A JWT has a row once it has been verified.
  kind text not null default 'key' constraint key_kind_is_known check (kind in ('key', 'token', 'jwt')),
  agents text[],
  maker_id uuid,
  constraint only_a_key_is_lasting check (kind = 'key' or expires_at is not null),
  constraint a_token_has_agents_and_a_maker check (num_nonnulls(agents, maker_id) = case kind when 'token' then 2 else 0 end),
  foreign key (tenant_id, owner_id) references p8_core.users (tenant_id, id)
);
create index on p8_core.api_keys (tenant_id, owner_id);
create index on p8_core.api_keys (expires_at) where kind <> 'key';

-- Database logins that act as a user.
create table p8_core.logins (
  login regrole primary key,
  user_id uuid not null references p8_core.users
);

-- Users' own tables that steps may name.
create table p8_core.user_tables (
  relation regclass primary key
);

-- `depth` counts the runs that this code is running inside: 0 outside any step.
-- With `entities`, it reaches the records of those entities and no other data.
create type p8_core.identity as (user_id uuid, tenant_id uuid, roles text[], permissions text[], depth int, entities text[]);

alter table p8_core.deployment enable row level security;
alter table p8_core.tenants enable row level security;
alter table p8_core.roles enable row level security;
alter table p8_core.users enable row level security;
alter table p8_core.api_keys enable row level security;
alter table p8_core.logins enable row level security;
alter table p8_core.user_tables enable row level security;
