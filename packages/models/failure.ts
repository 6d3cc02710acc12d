import { failureOfStatus } from '../outbound/status.ts';
import { Failure, type FailureTraits, messageOf } from '../values/errors.ts';
import { writeJson } from '../values/json.ts';

/** What could help where trying again would not. */
export type Remedy = 'another_model' | 'shorter_request';

export class ModelFailure extends Failure {
  readonly remedy: Remedy | undefined;

  constructor(message: string, traits: FailureTraits, remedy?: Remedy) {
    super(message, traits);
    this.remedy = remedy;
  }
}

/** What an error from either SDK may carry. */
interface ApiError {
  status?: number;
  headers?: Headers;
  error?: unknown;
  cause?: unknown;
}

/** Codes of a 429 that only money or the next month clears, and Anthropic's words for it in a 400. */
const SPEND_CAP =
  /insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)|credit balance is too low/;

/** No status or code is common to all, so these are the words of OpenAI, Anthropic, Gemini and the open servers. */
const TOO_LONG = /context[_ ](length|window|size)|(prompt|input) is too long|input token count|maximum prompt length/i;

export function isTooLong(error: unknown): error is ModelFailure {
  return error instanceof ModelFailure && error.remedy === 'shorter_request';
}

/** `clean` takes the secret out of a text. */
export function modelFailure(name: string, error: unknown, clean: (text: string) => string): ModelFailure {
  const { status } = error as ApiError;
  const { message, traits } = failureOf(error, clean);
  const named = `model ${name}: ${message}`;
  if (status === 402 || SPEND_CAP.test(message)) {
    return new ModelFailure(`model ${name}: the account is at its spending limit: ${message}`, {}, 'another_model');
  }
  if (status === 413 || (status !== 429 && TOO_LONG.test(message)))
    return new ModelFailure(named, {}, 'shorter_request');
  const missing = status === 404 || message.includes('model_not_found');
  return new ModelFailure(named, traits, missing || traits.retryable ? 'another_model' : undefined);
}

function failureOf(error: unknown, clean: (text: string) => string): Failure {
  const { status, headers, error: body, cause } = error as ApiError;
  const ours = [error, cause].find((candidate) => candidate instanceof Failure);
  if (ours) return new Failure(clean(ours.message), ours.traits);

  const text = clean(body ? writeJson(body) : messageOf(cause ?? error));
  if (status) return failureOfStatus(status, Object.fromEntries(headers ?? []), text);
  // The connection dropped, or the stream reported an error after HTTP 200.
  return new Failure(text, { retryable: !text.includes('invalid_request_error') });
}
