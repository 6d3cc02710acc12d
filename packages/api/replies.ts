import { type Issue, Refusal, type RefusalKind, Superseded } from '../values/errors.ts';
import { writeJson } from '../values/json.ts';
import { logError } from '../values/log.ts';

const STATUSES: Record<RefusalKind, number> = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  unavailable: 503,
  timeout: 504,
};

export const PROBLEM_HEADERS: Record<number, Record<string, string>> = {
  401: { 'www-authenticate': 'Bearer' },
  503: { 'retry-after': '1' },
};

export function json(value: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(writeJson(value), { status, headers: { 'content-type': 'application/json', ...headers } });
}

/** An error as a caller is told it. */
export interface Trouble {
  status: number;
  detail: string;
  issues: Issue[];
}

/** Only a refusal's message is for the caller: any other error goes to the log, under a reference. */
export function explain(error: unknown): Trouble {
  if (error instanceof Refusal) return { status: STATUSES[error.kind], detail: error.message, issues: error.issues };
  if (error instanceof Superseded) return { status: STATUSES.unavailable, detail: error.message, issues: [] };
  const reference = crypto.randomUUID();
  logError('request failed', error, { reference });
  return {
    status: 500,
    detail: `the server failed; its log has the cause under the reference ${reference}`,
    issues: [],
  };
}

/** An RFC 9457 document. */
export function problemFor(error: unknown): Response {
  const { status, detail, issues } = explain(error);
  // Not imported: a cold start would load Node's HTTP server and WebSocket client for this table.
  const { STATUS_CODES } = process.getBuiltinModule('node:http');
  return json({ type: 'about:blank', title: STATUS_CODES[status], status, detail, issues }, status, {
    'content-type': 'application/problem+json',
    ...PROBLEM_HEADERS[status],
  });
}
