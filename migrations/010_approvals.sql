-- A tool call that a person has to allow.
create table p8_core.approvals (
  run_id uuid not null,
  root_id uuid not null,
  tenant_id uuid not null,
  owner_id uuid not null,
  step_no int not null,
  item int not null,
  -- What it is answered by: the call's id, with a suffix when the run has had that id before.
  call text not null,
  call_id text not null,
  -- The call's idempotency key, which no other call has.
  call_key text not null,
  tool text not null,
  arguments json not null,
  approvers jsonb,
  created_at timestamptz not null,
  decision text constraint decision_is_known check (decision in ('approved', 'denied')),
  reason text,
  decided_by uuid,
  decided_at timestamptz,
  primary key (run_id, call),
  constraint decision_has_an_author check ((decision is null) = (decided_by is null))
);
create index approvals_by_call_key on p8_core.approvals (call_key);
create index approvals_undecided on p8_core.approvals (tenant_id, root_id) where decision is null;
-- Who may hand work to whom. One apply may store the two agents in either order, so the compiler checks `delegate`.
create table p8_core.delegates (
  kind text not null default 'agent' constraint only_agents_delegate check (kind = 'agent'),
  agent text not null,
  delegate text not null,
  primary key (agent, delegate),
  foreign key (kind, agent) references p8_core.definitions on delete cascade
);
alter table p8_core.delegates enable row level security;
