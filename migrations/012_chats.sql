-- Chat completion clients name no session, and send the whole conversation instead. This finds its session again.
create table p8_core.chats (
  session_id uuid primary key references p8_core.sessions on delete cascade,
  tenant_id uuid not null,
  owner_id uuid not null,
  -- Of the agent's name and the conversation, up to and with its last question.
  digest text not null
);
create index chats_by_digest on p8_core.chats (owner_id, digest);
alter table p8_core.chats enable row level security;
