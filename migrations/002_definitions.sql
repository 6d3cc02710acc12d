-- Versions are never changed or deleted, so a run can always finish on the one that it started on. Only a
-- plan's, which belongs to one run, is pruned with it.
create table p8_core.definition_versions (
  id int generated always as identity primary key,
  kind text not null,
  name text not null,
  version int not null,
  -- json rather than jsonb keeps the author's order of properties.
  document json not null,
  compiled json not null,
  -- Equal for two versions that differ only in layout, comments and the order of keys.
  digest bytea not null,
  created_at timestamptz not null default now(),
  unique (kind, name, version)
);

create table p8_core.definitions (
  kind text not null,
  name text not null,
  version_id int not null references p8_core.definition_versions,
  -- Who may see and use it. Null is everyone.
  roles text[],
  -- The version's number, for callers who may know of a definition but not read its document.
  current_version int not null,
  -- What others may use it as, and what it uses. packages/definitions/catalogue.ts describes both.
  offers text[] not null,
  uses jsonb not null,
  primary key (kind, name)
);

-- Counts changes to the definitions, so that an apply can tell whether what it checked its links against still stands.
create table p8_core.catalogue (
  one_row boolean primary key default true constraint catalogue_has_one_row check (one_row),
  revision int not null default 0
);
insert into p8_core.catalogue default values;

-- The steps of a workflow's version, or of an agent's turn. packages/definitions/compiled.ts describes the columns.
create table p8_core.workflow_steps (
  version_id int not null references p8_core.definition_versions,
  step_no int not null,
  name text not null,
  kind text not null,
  role text not null,
  needs int[] not null,
  dependents int[] not null,
  joins int[],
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

-- The table of each agent that has properties.
create table p8_core.entities (
  name text primary key,
  table_name text not null unique,
  -- [{name, type, required}]
  columns jsonb not null,
  key text[] not null,
  shared boolean not null,
  roles text[]
);

-- One definition, as an apply sends it.
create type p8_core.compiled_definition as (
  kind text, name text, roles text[], offers text[], uses jsonb,
  document json, compiled json, steps jsonb, tools json, entity jsonb
);

alter table p8_core.catalogue enable row level security;
alter table p8_core.entities enable row level security;
alter table p8_core.definition_versions enable row level security;
alter table p8_core.definitions enable row level security;
alter table p8_core.workflow_steps enable row level security;
alter table p8_core.tools enable row level security;
