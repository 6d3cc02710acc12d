import { json, PROBLEM_HEADERS, type Trouble } from '../replies.ts';

const CODES: Record<number, string> = { 401: 'invalid_api_key', 404: 'model_not_found' };

export function errorBody({ status, detail, issues }: Trouble): object {
  const type = status < 500 ? 'invalid_request_error' : 'server_error';
  return { error: { message: detail, type, param: issues[0]?.field ?? null, code: CODES[status] ?? null } };
}

export function errorReply(trouble: Trouble, headers?: Record<string, string>): Response {
  return json(errorBody(trouble), trouble.status, { ...PROBLEM_HEADERS[trouble.status], ...headers });
}
