import { describeIssue, Failure, Refusal } from '../../values/errors.ts';
import { checkNesting, writeJson } from '../../values/json.ts';
import { validatorFor } from '../../values/json-schema.ts';
import { LIMITS, megabytes } from '../../values/limits.ts';
import { logError } from '../../values/log.ts';
import type { Claim, StepOutput } from '../step.ts';

/** How an attempt ended. `json` is what `p8_core.take_reports` reads, written once. */
export interface Report {
  lease: string;
  root_id: string;
  json: string;
}

type Leased = Pick<Claim, 'lease' | 'root_id'>;

/** Throws when the result may not be kept. The call has had its effect by then, so those failures are uncertain. */
export async function successReport(
  { lease, root_id, output_schema }: Leased & Pick<Claim, 'output_schema'>,
  { result, response }: StepOutput,
): Promise<Report> {
  const text = writeJson(result);
  if (Buffer.byteLength(text) > LIMITS.resultBytes) {
    throw new Failure(`the result is over the limit of ${megabytes(LIMITS.resultBytes)}`, { uncertain: true });
  }
  checkNesting(text, 'the result');

  const issues = output_schema ? (await validatorFor(output_schema))(result) : [];
  if (issues.length > 0) {
    const message = `the result does not fit output_schema: ${issues.map(describeIssue).join('; ')}`;
    throw new Failure(message, { retryable: true, uncertain: true });
  }
  const head = writeJson({ lease, root_id, status: 'succeeded', response });
  return { lease, root_id, json: `${head.slice(0, -1)},"result":${text}}` };
}

export function failureReport({ lease, root_id }: Leased, error: unknown): Report {
  const { message, traits } = asFailure(error, root_id);
  const { retryable, uncertain, retryAfterSeconds: retry_after } = traits;
  const json = writeJson({ lease, root_id, status: 'failed', error: message, retryable, uncertain, retry_after });
  return { lease, root_id, json };
}

/** Gives the lease back without using an attempt: for so many seconds, or else until the step is woken. */
export function releaseReport({ lease, root_id }: Leased, uncertain: boolean, seconds?: number): Report {
  return { lease, root_id, json: writeJson({ lease, root_id, status: 'released', retry_after: seconds, uncertain }) };
}

function asFailure(error: unknown, root_id: string): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof Refusal) {
    return new Failure(error.message, { retryable: ['unavailable', 'timeout'].includes(error.kind), uncertain: true });
  }
  logError('step handler crashed', error, { root_id });
  return new Failure('an internal error stopped this attempt; see the server log', {
    retryable: true,
    uncertain: true,
  });
}
