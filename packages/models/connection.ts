import type { CompiledModel } from '../definitions/compiled.ts';
import type { Outbound } from '../outbound/outbound.ts';
import { redact } from '../outbound/redact.ts';
import { failureOfStatus } from '../outbound/status.ts';
import { Failure, messageOf } from '../values/errors.ts';
import { writeJson } from '../values/json.ts';
import { LIMITS } from '../values/limits.ts';

export interface ModelContext {
  outbound: Outbound;
  signal: AbortSignal;
}

/** Options that both SDKs take. */
export interface Connection {
  client: { baseURL: string; apiKey: string; fetch: typeof fetch; maxRetries: 0; timeout: number; logLevel: 'off' };
  /** For one request. It writes the body itself, because the SDKs cannot keep a long number's digits. */
  send(body: object): { body: string; headers: Record<string, string>; signal: AbortSignal };
}

/** What an error from either SDK may carry. */
interface ApiError {
  status?: number;
  headers?: Headers;
  error?: unknown;
  cause?: unknown;
}

/** The SDKs add others from environment variables, which are not meant for every server. */
const SENT_HEADERS = ['accept', 'content-type', 'user-agent', 'anthropic-version'];

/** Codes of a 429 that only money or the next month clears. */
const SPEND_CAP = /insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)/;

/** Runs one exchange with a model. Whatever goes wrong becomes a `Failure` that names the model and holds no secret. */
export async function withConnection<Result>(
  model: CompiledModel,
  { outbound, signal }: ModelContext,
  exchange: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const anthropic = model.api === 'anthropic';
  const baseURL = model.base_url ?? (anthropic ? 'https://api.anthropic.com' : 'https://api.openai.com/v1');
  const secret = model.credential_ref && (await outbound.secret(model.credential_ref, new URL(baseURL).origin));

  const guardedFetch: typeof fetch = (url, init) => {
    const headers = Object.fromEntries([...new Headers(init?.headers)].filter(([name]) => SENT_HEADERS.includes(name)));
    if (secret) Object.assign(headers, anthropic ? { 'x-api-key': secret } : { authorization: `Bearer ${secret}` });
    return outbound.fetch(url, { ...init, headers });
  };
  try {
    return await exchange({
      // Given no key, an SDK looks for one in the environment. The engine does the retrying.
      client: {
        baseURL,
        apiKey: 'unused',
        fetch: guardedFetch,
        maxRetries: 0,
        timeout: LIMITS.callSeconds * 1000,
        logLevel: 'off',
      },
      send: (body) => ({ body: writeJson(body), headers: { 'content-type': 'application/json' }, signal }),
    });
  } catch (error) {
    signal.throwIfAborted();
    const { message, traits } = failureOf(error, (text) => (secret ? redact(text, secret) : text));
    throw new Failure(`model ${model.name}: ${message}`, traits);
  }
}

function failureOf(error: unknown, clean: (text: string) => string): Failure {
  const { status, headers, error: body, cause } = error as ApiError;
  const ours = [error, cause].find((candidate) => candidate instanceof Failure);
  if (ours) return new Failure(clean(ours.message), ours.traits);

  const text = clean(body ? writeJson(body) : messageOf(cause ?? error));
  if (SPEND_CAP.test(text)) return new Failure(`the account is at its spending limit: ${text}`);
  if (status) return failureOfStatus(status, Object.fromEntries(headers ?? []), text);
  // The connection dropped, or the stream reported an error after HTTP 200.
  return new Failure(text, { retryable: !text.includes('invalid_request_error') });
}
