-- Unlike other definitions, a schedule belongs to a user. packages/definitions/kinds/schedule.ts describes the settings.
create table p8_core.schedules (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null,
  owner_id uuid not null,
  name text not null,
  version int not null,
  workflow text not null,
  cron text not null,
  timezone text not null,
  overlap text not null constraint overlap_is_known check (overlap in ('skip', 'allow')),
  catch_up text not null constraint catch_up_is_known check (catch_up in ('latest', 'all', 'none')),
  all_tenants boolean not null,
  input jsonb not null,
  unique (owner_id, name),
  foreign key (tenant_id, owner_id) references p8_core.users (tenant_id, id)
);
create index schedules_by_tenant on p8_core.schedules (tenant_id);

create table p8_core.schedule_versions (
  schedule_id uuid not null references p8_core.schedules on delete cascade,
  tenant_id uuid not null,
  owner_id uuid not null,
  version int not null,
  created_at timestamptz not null,
  document json not null,
  primary key (schedule_id, version)
);

-- How far a schedule has got in one tenant. `tenants: all` has a cursor for each, so they fire in batches of any size,
-- and one tenant's slow run holds up no other's.
create table p8_core.schedule_cursors (
  schedule_id uuid not null references p8_core.schedules on delete cascade,
  run_tenant_id uuid not null references p8_core.tenants,
  -- Every due time before this has been dealt with. Once a tick has been by, it is the next due time itself.
  due_from timestamptz not null,
  last_run_id uuid,
  primary key (schedule_id, run_tenant_id)
);
create index schedule_cursors_due on p8_core.schedule_cursors (due_from);

-- What became of each due time. It has no foreign key, so that a long history is pruned in batches, not in one delete.
create table p8_core.schedule_firings (
  id bigint generated always as identity primary key,
  schedule_id uuid not null,
  tenant_id uuid not null,
  owner_id uuid not null,
  scheduled_at timestamptz not null,
  recorded_at timestamptz not null,
  run_id uuid,
  run_tenant text not null,
  outcome text not null constraint firing_outcome_is_known check (outcome in ('started', 'skipped', 'missed', 'failed')),
  reason text,
  constraint firing_has_a_run_or_a_reason check ((outcome = 'started') = (run_id is not null) and (run_id is null) = (reason is not null))
);
create index firings_by_schedule on p8_core.schedule_firings (schedule_id, id);

-- A tenant's service user reads and writes all of its data, and manages nobody.
insert into p8_core.roles (name, permissions, built_in)
values ('service', '{tenant.read, tenant.write, data.read, data.write}', true);

alter table p8_core.users add column is_service boolean not null default false;

-- The sweep for runs that are past their retention.
create table p8_core.retention (
  one_row boolean primary key default true constraint retention_has_one_row check (one_row),
  swept_at timestamptz not null default 'epoch',
  -- The last run that a sweep under way has looked at.
  after_id uuid
);
insert into p8_core.retention default values;

-- Runs whose own row has been deleted, and whose other rows and children are still to go.
create table p8_core.pruned_runs (
  id uuid primary key
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

alter table p8_core.schedule_cursors enable row level security;
alter table p8_core.retention enable row level security;
alter table p8_core.pruned_runs enable row level security;
