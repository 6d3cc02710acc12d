import type { Routines } from '../../database/database.ts';
import { Failure, Pause } from '../../values/errors.ts';
import { type Json, writeJson } from '../../values/json.ts';

export interface ApprovalRequest {
  lease: string;
  /** The call's idempotency key. */
  callKey: string;
  callId: string;
  tool: string;
  arguments: Json;
  approvers?: string[];
}

type Answer = { decision: 'approved' | 'denied' | null; reason?: string | null };

/** Returns only once this very call has been approved. Until it is answered, the step waits with no process. */
export async function requireApproval(database: Routines, request: ApprovalRequest): Promise<void> {
  const args = { ...request, arguments: writeJson(request.arguments) };
  const { decision, reason } = await database.call<Answer>('request_approval', args);
  if (decision === null) throw new Pause(`${request.tool} waits for approval`);
  if (decision === 'denied') throw new Failure(`not run: approval was denied${reason ? `: ${reason}` : ''}`);
}
