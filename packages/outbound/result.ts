import { Failure, messageOf } from '../values/errors.ts';
import { type Json, readJson } from '../values/json.ts';
import { JSON_TYPE } from './encoding.ts';
import type { OutboundReply } from './outbound.ts';
import { failureOfStatus } from './status.ts';

/** A successful reply's body: parsed when it is JSON, and null when it is empty. Any other status throws. */
export function resultOf({ status, headers, text }: OutboundReply): Json {
  if (status >= 300) throw failureOfStatus(status, headers, text);
  if (text === '') return null;
  const declared = JSON_TYPE.test(headers['content-type'] ?? '');
  // File hosts and small servers send JSON as text/plain, or with no type.
  if (!declared && !/^\s*[[{]/.test(text)) return text;
  try {
    return readJson(text, 'the reply');
  } catch (error) {
    if (declared) throw new Failure(messageOf(error), { uncertain: true });
    return text;
  }
}
