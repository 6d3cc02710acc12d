-- What `help` searches: skills, agents, and the tools of discoverable servers.
create table p8_core.topics (
  -- A hash of its name and meaning, so a topic that is applied again unchanged keeps its vector.
  id uuid primary key,
  -- The definition that it comes from, whose roles say who finds it.
  kind text not null,
  definition text not null,
  version_id int not null,
  -- As a model writes it.
  name text not null,
  summary text not null,
  -- The text that is embedded.
  meaning text not null,
  name_words text[] not null,
  words text[] not null,
  foreign key (kind, definition) references p8_core.definitions on delete cascade
);
create index on p8_core.topics (version_id);
create index on p8_core.topics using gin (words) with (fastupdate = off);

-- Of the default embedding model alone. A text that the provider refused has a row with no vector.
create table p8_core.topic_vectors (
  id uuid primary key,
  fingerprint text not null,
  -- A bit for each dimension, which stays in the row when the vector is moved out.
  signs varbit,
  embedding vector
);

-- The calls of the tool `save` that have had their effect.
create table p8_core.saves (
  run_id uuid not null references p8_core.runs on delete cascade,
  idempotency_key text not null,
  primary key (run_id, idempotency_key)
);

alter table p8_core.topics enable row level security;
alter table p8_core.topic_vectors enable row level security;
alter table p8_core.saves enable row level security;
