import type { Claim } from './step.ts';

/** What a caller can take on from a transition: `p8_core.allowance`. */
export interface Allowance {
  steps: number;
  user_sql: boolean;
  claims: number;
  seconds: number;
  lease_seconds: number;
  stays: boolean;
}

/** Postgres caches 64 subtransactions for each backend, and slows every session down past that. */
export const STEPS_PER_TRANSACTION = 50;

type AttemptFields = 'lease' | 'attempt' | 'input' | 'idempotency_key' | 'delay_seconds';

/** What a transition leaves for its caller: `p8_core.progress`. */
export interface Progress {
  claims: (Omit<Claim, AttemptFields> & { attempts: Pick<Claim, AttemptFields>[] })[];
  unfinished: string[];
  ended: string[];
  may_be_slow: boolean;
  announced: boolean;
}

export function claimsOf(progress: Progress): Claim[] {
  return progress.claims.flatMap(({ attempts, ...step }) => attempts.map((attempt) => ({ ...step, ...attempt })));
}
