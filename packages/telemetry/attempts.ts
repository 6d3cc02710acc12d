import { errorType, log } from '../values/log.ts';
import { measure } from './metrics.ts';
import { derivedContext, traced } from './spans.ts';

interface Attempt {
  run_id: string;
  root_id: string;
  tenant_id: string;
  name: string;
  kind: string;
  attempt: number;
  idempotency_key: string;
}

/** The span's parent is its step's, which is written when the run ends. */
export function tracedAttempt<Result>(claim: Attempt, work: () => Promise<Result>): Promise<Result> {
  return traced(
    () => ({
      name: `attempt ${claim.name}`,
      parent: derivedContext(claim.root_id, claim.idempotency_key),
      attributes: { 'p8.run.id': claim.run_id, 'p8.step.name': claim.name, 'p8.attempt': claim.attempt },
    }),
    work,
  );
}

export function noteFailedAttempt({ run_id, root_id, tenant_id, name, kind, attempt }: Attempt, error: unknown): void {
  measure('FailedAttempts');
  log('warn', 'attempt failed', {
    run_id,
    root_id,
    tenant_id,
    step: name,
    kind,
    attempt,
    error_type: errorType(error),
  });
}
