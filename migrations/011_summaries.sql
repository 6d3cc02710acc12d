-- Each stands for all of its branch's messages up to the position `through`, so a turn reads only the last one.
create table p8_core.summaries (
  session_id uuid not null references p8_core.sessions on delete cascade,
  tenant_id uuid not null,
  owner_id uuid not null,
  run_id uuid not null,
  created_at timestamptz not null,
  through int not null,
  branch text not null,
  agent text not null,
  text text not null,
  -- [{model, usage}]
  calls json not null,
  primary key (session_id, branch, through)
);

-- The last summary that was asked for on each branch. Only that run may write one.
create table p8_core.summary_jobs (
  session_id uuid not null references p8_core.sessions on delete cascade,
  run_id uuid not null unique,
  through int not null,
  branch text not null,
  agent text not null,
  model text not null,
  primary key (session_id, branch)
);
alter table p8_core.summary_jobs enable row level security;
