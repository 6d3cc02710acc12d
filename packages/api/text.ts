import { Refusal } from '../values/errors.ts';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Drops a BOM. `what` names the bytes in the refusal, as in "the body". */
export function decodeText(bytes: Uint8Array, what: string): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new Refusal('invalid', `${what} is not valid UTF-8; save it with that encoding`);
  }
}
