import type { TurnEvent } from '../agent/loop.ts';
import type { Database } from '../database/database.ts';
import type { Specs } from '../definitions/compiled.ts';
import type { Outbound } from '../outbound/outbound.ts';
import type { Json, JsonObject } from '../values/json.ts';

export type OutboundKind = 'rest' | 'p8ql' | 'embed' | 'agent' | 'tool';

/** One attempt at a step, held under a lease. */
export interface Claim<Kind extends OutboundKind = OutboundKind> {
  /** Names the step and fences the attempt. Routines check it with `p8_core.hold_lease`. */
  lease: string;
  attempt: number;
  /** The same for every attempt. */
  idempotency_key: string;
  run_id: string;
  root_id: string;
  tenant_id: string;
  owner_id: string;
  name: string;
  kind: Kind;
  spec: Specs[Kind];
  /** The step's input template, resolved. */
  input: Json;
  output_schema: JsonObject | null;
  timeout_seconds: number;
  /** How long to hold back the call, to stay within its rate limit. */
  delay_seconds: number;
}

/** What a turn emits, with the step that takes it. */
export interface RunEvent {
  claim: Claim;
  event: TurnEvent;
}

export interface StepContext {
  database: Database;
  /** Calls out on behalf of the run's tenant. */
  outbound: Outbound;
  /** Aborts at the step's timeout, and when its lease is lost. */
  signal: AbortSignal;
  /** When this invocation has to be done, in epoch milliseconds. A step that can resume throws a `Pause` before then. */
  deadline: number;
  /** Tells those in this process who watch the root run. It is not stored. */
  emit(event: RunEvent): void;
  /** Sends the messages for steps that the handler's own writes have made ready. */
  relay(): Promise<void>;
}

export interface StepOutput {
  result: Json;
  response?: JsonObject;
}

/** Throws a `Failure` to fail the attempt. The runner checks the result's size and schema. */
export type StepHandler<Kind extends OutboundKind> = (claim: Claim<Kind>, context: StepContext) => Promise<StepOutput>;
