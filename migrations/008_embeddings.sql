-- Says that a built-in run has yet to finish its work for an owner. routines/46-builtin has the protocol.
create table p8_core.duties (
  run_id uuid primary key,
  workflow text not null,
  tenant_id uuid not null,
  owner_id uuid not null,
  input jsonb not null,
  -- Writers that raced may have started a run each. One of those does the work.
  taken boolean not null default false,
  -- How many runs in a row have failed at it.
  failures int not null default 0
);
create index on p8_core.duties (owner_id, workflow);

-- The vectors of one model can be compared only with each other. They are in the table p8_core.vectors_ID.
create table p8_core.embedding_spaces (
  id int generated always as identity primary key,
  -- The settings that decide what vector a text gets. A model that changes any of them is a new space.
  fingerprint text not null unique,
  -- A CompiledModel.
  model json not null,
  is_default boolean not null,
  dimensions int not null,
  vector_type text not null,
  operator text not null
);

-- An entity's `x-embed` columns in one space.
create table p8_core.embedded_entities (
  space_id int not null,
  entity_id int not null,
  table_name text not null,
  columns text[] not null,
  -- Records that were there first are marked a page at a time. Null once all have been.
  swept_to uuid,
  primary key (space_id, entity_id)
);

-- A record that lacks some of its vectors. Whoever changes a record's vectors holds its row here.
create table p8_core.pending_records (
  space_id int not null,
  entity_id int not null,
  record_id uuid not null,
  tenant_id uuid not null,
  owner_id uuid not null,
  marked_at timestamptz not null,
  bytes bigint not null,
  -- Whether its rows in pending_chunks are of its text as it is now.
  is_cut boolean not null default false,
  -- What the provider said of a chunk that it would not take.
  error text,
  -- Set once only refused chunks are left.
  retry_at timestamptz,
  primary key (space_id, entity_id, record_id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);
create index pending_records_due on p8_core.pending_records (owner_id, space_id, marked_at) where retry_at is null;
create index pending_records_refused on p8_core.pending_records (retry_at) where retry_at is not null;
create index pending_records_by_tenant on p8_core.pending_records (tenant_id, entity_id, owner_id);

-- What a pending record lacks vectors for. It is kept so that a text of many batches is cut only once.
create table p8_core.pending_chunks (
  space_id int not null,
  entity_id int not null,
  record_id uuid not null,
  hash uuid not null,
  refused boolean not null default false,
  chunk text not null,
  primary key (space_id, entity_id, record_id, hash)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);

create type p8_core.near_chunk as (record_id uuid, distance float8);

alter table p8_core.duties enable row level security;
alter table p8_core.embedding_spaces enable row level security;
alter table p8_core.embedded_entities enable row level security;
alter table p8_core.pending_records enable row level security;
alter table p8_core.pending_chunks enable row level security;
