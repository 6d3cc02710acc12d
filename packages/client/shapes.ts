// The API's replies, written out so that a user's compiler reads no server code.
import type { Json, JsonObject } from '../values/json.ts';

export interface Abortable {
  signal?: AbortSignal;
}

export type RunStatus = 'running' | 'waiting' | 'succeeded' | 'failed' | 'cancelled';

export interface RunSummary {
  id: string;
  kind: 'workflow' | 'agent' | 'builtin';
  workflow: string;
  version: number;
  status: RunStatus;
  error: string | null;
  compensation: 'none' | 'running' | 'done' | 'failed';
  parent: string | null;
  created_at: string;
  finished_at: string | null;
}

export interface Step {
  id: string;
  status: RunStatus | 'pending' | 'skipped';
  attempts: number;
  result: unknown;
  error: string | null;
  started_at: string | null;
  finished_at: string | null;
}

export interface Run<Output = unknown> extends RunSummary {
  input: Json;
  output: Output | null;
  steps: Step[];
}

export interface Usage {
  input_tokens: number;
  cached_input_tokens: number;
  output_tokens: number;
  /** From `ask` only: a stream's events do not carry it. */
  model_calls?: number;
}

/** A tool call that waits for a yes or a no. */
export interface Approval {
  run: string;
  call: string;
  tool: string;
  arguments: unknown;
}

export interface Decision {
  approved: boolean;
  /** Told to the model, if denied. */
  reason?: string;
}

/** A tool call, or else a signal step, that waits for the caller. */
export interface Waiting extends Omit<Approval, 'call' | 'tool'> {
  call: string | null;
  tool: string | null;
  root: string;
  workflow: string;
  step: string;
  index: number | null;
  since: string;
  expires_at: string | null;
}

export interface Turn<Output = unknown> {
  run: string;
  /** Pass it as `session` to go on with the conversation. */
  session: string;
  status: RunStatus;
  output: Output;
  error: string | null;
  usage: Usage;
  approvals: Approval[];
}

export interface Session {
  id: string;
  name: string;
  owner_id: string;
  created_at: string;
}

export interface Message {
  position: number;
  run_id: string;
  agent: string;
  role: 'user' | 'assistant' | 'tool';
  text: string;
  calls?: { id: string; name: string; arguments: string }[];
  call_id?: string;
  is_error?: boolean;
  created_at: string;
}

export interface Applied {
  items: { kind: string; name: string; version: number; changed: boolean }[];
  warnings: { message: string; field?: string; line?: number }[];
}

/** What the server adds to each record. */
export interface Stamps {
  id: string;
  tenant_id: string;
  owner_id: string;
  created_at: string;
  updated_at: string;
}

export interface QueryReply<Row = JsonObject> {
  mode: string;
  rows: Row[];
  unresolved: string[];
  truncated: boolean;
  notes?: string[];
}

export interface Edge {
  from: string;
  relation: string;
  to: string;
  visibility?: 'owner' | 'tenant';
}

export interface User {
  id: string;
  tenant: string;
  name: string;
  roles: string[];
}

export interface TokenRequest {
  agents: string[];
  /** An id or a name. By default the caller. */
  user?: string;
  tenant?: string;
  /** Adds the user as a member, if the name is new. */
  create?: boolean;
  ttl?: number | string;
}

export interface WorkItem<Input = Json> {
  lease: string;
  input: Input;
  run: string;
  workflow: string;
  step: string;
  index: number | null;
  attempt: number;
  idempotency_key: string;
  lease_seconds: number;
}
