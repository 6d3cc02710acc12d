-- These tables have no foreign keys: each check would lock a row that every concurrent run shares, and only the
-- engine's routines write here.

-- Domains, since Postgres keeps their checks ready, while it parses a table's again for each statement.
create domain p8_core.run_status as text
  constraint run_status_is_known check (value in ('running', 'succeeded', 'failed', 'cancelled'));
create domain p8_core.compensation as text
  constraint compensation_is_known check (value in ('none', 'running', 'done', 'failed'));
create domain p8_core.result_status as text
  constraint result_status_is_known check (value in ('succeeded', 'failed', 'skipped', 'cancelled'));

create table p8_core.runs (
  id uuid primary key,
  tenant_id uuid not null,
  owner_id uuid not null,
  root_id uuid not null,
  version_id int not null,
  version int not null,
  depth int not null,
  kind text not null,
  workflow text not null,
  status p8_core.run_status not null default 'running',
  compensation p8_core.compensation not null default 'none',
  -- Set on a root once one of its statements has taken the connection down: its steps then commit one by one.
  one_at_a_time boolean not null default false,
  parent_id uuid,
  parent_step_no int,
  parent_item int,
  -- Which of a repeating step's children this is, from 1.
  repetition int,
  idempotency_key text,
  schedule_id uuid,
  scheduled_at timestamptz,
  created_at timestamptz not null,
  finished_at timestamptz,
  input jsonb not null,
  output jsonb,
  error text,
  constraint run_finishes_when_it_ends check ((status = 'running') = (finished_at is null)),
  constraint run_undoes_only_after_failure check (compensation = 'none' or error is not null)
) with (fillfactor = 85);
create index runs_by_owner on p8_core.runs (owner_id, id);
create index runs_by_tenant on p8_core.runs (tenant_id, id);
create index runs_by_parent on p8_core.runs (parent_id, parent_step_no, parent_item, id) where parent_id is not null;
create unique index runs_by_idempotency_key on p8_core.runs (tenant_id, owner_id, kind, workflow, idempotency_key)
  where idempotency_key is not null;

create type p8_core.step_state as enum (
  'queued',   -- has work to do inside the database
  'ready',    -- waits for a runner
  'offered',  -- waits for one of the user's workers
  'waiting',  -- for a timer, a signal, an approval, a child run or a matrix's children
  'running',  -- leased; this and what follows hold a lease
  'aborting'  -- closed while leased: undoing waits until the call has stopped
);

-- Only unfinished steps have a row here, and only when they outlast the transaction that reached them, so the table
-- stays small however long the history grows. `item` is a matrix child's index, or -1 for the step itself.
create table p8_core.open_steps (
  run_id uuid not null,
  root_id uuid not null,
  tenant_id uuid not null,
  owner_id uuid not null,
  step_no int not null,
  item int not null,
  state p8_core.step_state not null,
  attempts int not null default 0,
  started_at timestamptz not null,
  -- When it next needs attention: the start of an attempt, the end of a lease or of a wait.
  due_at timestamptz,
  lease uuid,
  -- The caller that wrote the row comes back for it, so it needs no message.
  held boolean not null default false,
  -- An earlier attempt may have had its effect.
  uncertain boolean not null default false,
  -- What it was about to wait for came while it still held its lease.
  woken boolean not null default false,
  stalls smallint not null default 0,
  -- In a run that goes one step at a time: a runner has set about this step since its last stall.
  tried boolean not null default false,
  queue text,
  child_id uuid,
  last_error text,
  primary key (run_id, step_no, item),
  constraint lease_only_while_running check ((lease is not null) = (state >= 'running')),
  constraint only_a_wait_has_no_due_time check (due_at is not null or state = 'waiting')
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);
create index open_steps_due on p8_core.open_steps (root_id, state, due_at) where due_at is not null;
create index open_steps_by_queue on p8_core.open_steps (tenant_id, queue, state, due_at) where queue is not null;

create table p8_core.step_results (
  run_id uuid not null,
  tenant_id uuid not null,
  owner_id uuid not null,
  -- The order of finishing, which a clock cannot give. Undoing reverses it.
  sequence bigint generated always as identity,
  started_at timestamptz not null,
  finished_at timestamptz not null,
  step_no int not null,
  item int not null,
  attempts int not null,
  uncertain boolean not null,
  -- Its runner or connection was lost, rather than the step reporting a failure.
  died boolean not null,
  status p8_core.result_status not null,
  result jsonb,
  response jsonb,
  error text,
  primary key (run_id, step_no, item),
  constraint failure_has_a_reason check (status <> 'failed' or error is not null)
);
create index step_results_died on p8_core.step_results (tenant_id, sequence) where died;

create table p8_core.matrix_items (
  run_id uuid not null,
  tenant_id uuid not null,
  owner_id uuid not null,
  -- The template's.
  step_no int not null,
  item int not null,
  value jsonb not null,
  primary key (run_id, step_no, item)
);

-- A matrix that is under way. Children are released in order, as its concurrency allows.
create table p8_core.matrix_tallies (
  run_id uuid not null,
  step_no int not null,
  total int not null,
  next_item int not null default 0,
  in_flight int not null default 0 constraint children_end_once check (in_flight >= 0),
  succeeded int not null,
  skipped int not null,
  failed int not null default 0,
  primary key (run_id, step_no)
) with (fillfactor = 50);

create table p8_core.signals (
  run_id uuid not null,
  step_no int not null,
  item int not null,
  sent_by uuid not null,
  value jsonb not null,
  primary key (run_id, step_no, item)
);

create table p8_core.rate_buckets (
  name text not null,
  -- The tenant's id, or `deployment`.
  scope text not null,
  -- The first moment that no call has been given.
  paced_until timestamptz not null,
  -- The end of the line of steps that were told to come back later.
  booked_until timestamptz not null,
  primary key (name, scope)
) with (fillfactor = 50);

create table p8_core.outbox (
  id bigint generated always as identity primary key,
  tenant_id uuid not null,
  root_id uuid not null,
  due_at timestamptz not null,
  leased_until timestamptz not null default '-infinity'
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, autovacuum_vacuum_cost_delay = 0);

alter table p8_core.matrix_tallies enable row level security;
alter table p8_core.signals enable row level security;
alter table p8_core.rate_buckets enable row level security;
alter table p8_core.outbox enable row level security;

-- Something for p8_core.drive to do, to some items of one step. The stages:
--   new       its needs have settled
--   queued    the same, and it has a row in open_steps
--   admitted  its `when` has held
--   skipped   all that it needs was skipped
--   wind_up   no step: the run has ended, and may have steps to undo or a parent to tell
create type p8_core.task as (run_id uuid, step_no int, items int[], stage text);

-- How an attempt ended.
create type p8_core.outcome as (
  item int, status text, result jsonb, response jsonb, error text,
  retryable boolean, retry_after float8, uncertain boolean, died boolean, started_at timestamptz
);

create type p8_core.rendering as (rendered text, error text);

-- What an in-database step's attempt came to. With no outcome it waits, perhaps for tasks that it has set off.
create type p8_core.attempted as (outcome p8_core.outcome, tasks p8_core.task[]);

-- Items of an outbound step that are about to be leased, each with its input as JSON text and its rate limit's delay.
create type p8_core.call as (
  run_id uuid, root_id uuid, tenant_id uuid, owner_id uuid, step_no int, items int[], inputs text[], delays float8[],
  name text, kind text, spec jsonb, output_schema jsonb, timeout_seconds float8
);

-- What the caller of a transition can take on.
create type p8_core.allowance as (
  steps int,             -- in-database steps
  user_sql boolean,      -- whether those may run users' SQL
  claims int,            -- outbound steps
  seconds float8,        -- the longest call that it has time for
  lease_seconds float8,
  stays boolean          -- it will call again for in-database steps that are left over
);

-- What attempting a step's items came to. A named type is cheaper to return than out parameters.
create type p8_core.attempts as (allowance p8_core.allowance, tasks p8_core.task[], queued boolean, interrupted boolean);

-- What a transition leaves for its caller.
create type p8_core.progress as (
  claims json[],         -- a member for each step, with the leased items in it
  unfinished uuid[],     -- roots with in-database steps held for the caller
  ended uuid[],          -- runs with nothing more to do
  interrupted boolean,   -- the statement timeout has fired, so no more user SQL may run in this statement
  may_be_slow boolean,   -- it came to work that can take long, whether or not it did that work
  announced boolean      -- there are outbox rows to relay
);
