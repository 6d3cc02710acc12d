import type { Dispatcher } from 'undici';
import { Failure, messageOf } from '../values/errors.ts';
import { megabytes } from '../values/limits.ts';
import { decompress } from './compression.ts';
import { exchange } from './exchange.ts';
import { type Message, redirectOf } from './message.ts';

/** A redirect's body is read only so that its connection can be used again. */
const REDIRECT_BODY_MS = 200;

/** Makes one exchange, and keeps all of its reply. Reading stops past `maxBytes`. */
export function readWhole(
  dispatcher: Dispatcher,
  message: Message,
  signal: AbortSignal | undefined,
  maxBytes: number,
): Promise<{ status: number; headers: Record<string, string>; bytes: Buffer }> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let status = 0;
    let headers: Record<string, string> = {};
    const end = (): void => resolve({ status, headers, bytes: Buffer.concat(chunks) });
    const drop = exchange(dispatcher, message, signal, {
      begin(...head) {
        [status, headers] = head;
        if (redirectOf(status, headers) !== undefined) setTimeout(drop, REDIRECT_BODY_MS).unref();
      },
      take(chunk) {
        size += chunk.length;
        if (size > maxBytes) throw tooLarge(maxBytes);
        chunks.push(chunk);
      },
      end,
      // A redirect has said all that matters before its body.
      fail: (error) => (redirectOf(status, headers) === undefined ? reject(error) : end()),
    });
  });
}

/** A body as text. Decompressing stops past `maxBytes`. */
export async function decodeBody(bytes: Buffer, headers: Record<string, string>, maxBytes: number): Promise<string> {
  if (bytes.length === 0) return '';
  const charset = /;\s*charset="?([^\s";,]+)/i.exec(headers['content-type'] ?? '')?.[1];
  try {
    return new TextDecoder(charset).decode(await decompress(bytes, headers, maxBytes));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(maxBytes);
    throw new Failure(`the reply cannot be read (${messageOf(error)})`);
  }
}

function tooLarge(maxBytes: number): Failure {
  return new Failure(`the reply is larger than the limit of ${megabytes(maxBytes)}`, { uncertain: true });
}
