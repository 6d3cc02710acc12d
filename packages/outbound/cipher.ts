import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';

const ALGORITHM = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** Keys are derived with no stretching, so the text has to be random, and no password. */
const SHORTEST_KEY = 32;

export interface Key {
  /** Names the key, and tells nothing about it. */
  id: string;
  bytes: Buffer;
}

/** The first key encrypts. The others are kept to decrypt what they once encrypted. */
export type Keys = [Key, ...Key[]];

/** Reads keys that are separated by commas or space. `source` names the list in an error. */
export function parseKeys(list: string, source: string): Keys {
  const [first = '', ...others] = list.split(/[\s,]+/).filter(Boolean);
  if ([first, ...others].some((text) => text.length < SHORTEST_KEY)) {
    throw new Error(
      `${source}: each key must have at least ${SHORTEST_KEY} random characters, as "openssl rand -base64 32" gives`,
    );
  }
  return [deriveKey(first), ...others.map(deriveKey)];
}

function deriveKey(text: string): Key {
  const derive = (use: string, length: number): Buffer => Buffer.from(hkdfSync('sha256', text, '', use, length));
  return { id: derive('p8 key id', 6).toString('hex'), bytes: derive('p8 credentials', 32) };
}

/** `context` is not stored, and decrypting needs the same one. */
export function encrypt(key: Key, value: string, context: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(ALGORITHM, key.bytes, nonce).setAAD(Buffer.from(context));
  const encrypted = Buffer.concat([cipher.update(value), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString('base64');
}

/** Nothing when the ciphertext or its context has been changed. */
export function decrypt(key: Key, ciphertext: string, context: string): string | undefined {
  const bytes = Buffer.from(ciphertext, 'base64');
  const start = NONCE_BYTES + TAG_BYTES;
  try {
    const cipher = createDecipheriv(ALGORITHM, key.bytes, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    cipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(NONCE_BYTES, start));
    return Buffer.concat([cipher.update(bytes.subarray(start)), cipher.final()]).toString();
  } catch {
    return undefined;
  }
}
