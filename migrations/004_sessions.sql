create table p8_core.sessions (
  id uuid primary key default gen_random_uuid(),
  tenant_id uuid not null,
  owner_id uuid not null,
  created_at timestamptz not null,
  name text not null,
  unique (tenant_id, owner_id, name)
);
create index sessions_by_owner on p8_core.sessions (owner_id, created_at, id);
create index sessions_by_tenant on p8_core.sessions (tenant_id, created_at, id);

-- What one agent step adds to a branch. Conversations outlive the pruning of runs, so run_id is no foreign key.
create table p8_core.turns (
  session_id uuid not null references p8_core.sessions on delete cascade,
  tenant_id uuid not null,
  owner_id uuid not null,
  run_id uuid not null,
  step_no int not null,
  item int not null,
  -- The position of its first message, the question.
  turn int not null,
  branch text not null,
  agent text not null,
  status text not null default 'open',
  output json,
  -- For a delegate's turn: its caller's turn in this session, and the call there, by its id and its idempotency key.
  parent_branch text,
  parent_turn int,
  parent_call_id text,
  parent_call_key text,
  primary key (session_id, branch, turn),
  constraint turn_status_is_known check (status in ('open', 'answered', 'abandoned')),
  constraint only_an_answer_has_output check ((status = 'answered') = (output is not null))
);
create unique index one_turn_at_a_time on p8_core.turns (session_id, branch) where status = 'open';
create index turns_by_step on p8_core.turns (run_id, step_no, item);

-- Steps that found their session busy, and come back for it in order.
create table p8_core.waiting_turns (
  session_id uuid not null references p8_core.sessions on delete cascade,
  run_id uuid not null,
  step_no int not null,
  item int not null,
  primary key (session_id, run_id, step_no, item)
);
alter table p8_core.waiting_turns enable row level security;

create domain p8_core.message_role as text constraint message_role_is_known check (value in ('user', 'assistant', 'tool'));

-- Appended, and never changed.
create table p8_core.messages (
  session_id uuid not null references p8_core.sessions on delete cascade,
  tenant_id uuid not null,
  owner_id uuid not null,
  created_at timestamptz not null,
  position int not null,
  turn int not null,
  branch text not null,
  role p8_core.message_role not null,
  -- A Message of packages/models/chat.ts. jsonb would reorder the keys of what has to go back to the model unchanged.
  content json not null,
  primary key (session_id, branch, position)
);
