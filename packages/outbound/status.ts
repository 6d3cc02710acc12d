import { Failure } from '../values/errors.ts';

const EXCERPT_LENGTH = 500;
/** A server may ask for any wait at all, and a run should still end. */
const LONGEST_WAIT_SECONDS = 24 * 60 * 60;

/** What a reply that is not a success means for the attempt. Header names are in lower case. */
export function failureOfStatus(status: number, headers: Record<string, string>, text: string): Failure {
  const uncertain = status === 408 || status >= 500;
  const retryable = uncertain || status === 429;
  const retryAfterSeconds = retryable ? secondsToWait(headers['retry-after']) : undefined;
  const body = text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  const excerpt = body.length > EXCERPT_LENGTH ? `${body.slice(0, EXCERPT_LENGTH).toWellFormed()}…` : body;
  return new Failure(`HTTP ${status}${excerpt && `: ${excerpt}`}`, { retryable, uncertain, retryAfterSeconds });
}

function secondsToWait(retryAfter = ''): number | undefined {
  const seconds = /^[\d.]+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.min(Math.max(seconds, 0), LONGEST_WAIT_SECONDS);
}
