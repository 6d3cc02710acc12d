-- A tenant's own secrets. They are encrypted before they come here, under a key that the database never sees.
create table p8_core.credentials (
  tenant_id uuid not null references p8_core.tenants,
  name text not null,
  origins jsonb not null,
  key_id text not null,
  -- The nonce, the tag and the encrypted value, in base64.
  ciphertext text not null,
  updated_at timestamptz not null,
  primary key (tenant_id, name)
);

alter table p8_core.credentials enable row level security;
