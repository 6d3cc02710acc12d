-- Versions are never changed or deleted, so a run can always finish on the one that it started on.
create table p8_core.definition_versions (
  id int generated always as identity primary key,
  kind text not null,
  name text not null,
  version int not null,
  -- json rather than jsonb keeps the author's order of properties.
  document json not null,
  compiled json not null,
  created_at timestamptz not null default now(),
  unique (kind, name, version)
);

create table p8_core.definitions (
  kind text not null,
  name text not null,
  version_id int not null references p8_core.definition_versions,
  -- Who may see and use it. Null is everyone.
  roles text[],
  primary key (kind, name)
);

-- The steps of a workflow's version, or of an agent's turn. packages/definitions/compiled.ts describes the columns.
create table p8_core.workflow_steps (
  version_id int not null references p8_core.definition_versions,
  step_no int not null,
  name text not null,
  kind text not null,
  role text not null,
  needs int[] not null,
  dependents int[] not null,
  matrix_no int,
  undo_no int,
  condition jsonb,
  input jsonb,
  spec jsonb not null,
  output_schema jsonb,
  continue_on_failure boolean not null,
  max_attempts int not null,
  backoff_seconds float8 not null,
  max_backoff_seconds float8 not null,
  timeout_seconds float8,
  rate_key text,
  primary key (version_id, step_no)
);

create table p8_core.tools (
  name text primary key,
  server text not null,
  operation text not null,
  description text not null,
  parameters json not null,
  writes boolean not null,
  call json not null
);
create index on p8_core.tools (server);

alter table p8_core.definition_versions enable row level security;
alter table p8_core.definitions enable row level security;
alter table p8_core.workflow_steps enable row level security;
alter table p8_core.tools enable row level security;
