import type { Dispatcher } from 'undici';
import { Failure, messageOf } from '../values/errors.ts';
import { megabytes } from '../values/limits.ts';
import { exchange } from './exchange.ts';
import type { Message } from './message.ts';

const DECOMPRESSORS = new Map<string, 'unzip' | 'brotliDecompress'>([
  ['gzip', 'unzip'],
  ['deflate', 'unzip'],
  ['br', 'brotliDecompress'],
]);

async function decompress(method: 'unzip' | 'brotliDecompress', bytes: Buffer, maxBytes: number): Promise<Buffer> {
  const [{ promisify }, zlib] = await Promise.all([import('node:util'), import('node:zlib')]);
  return promisify<Buffer, { maxOutputLength: number }, Buffer>(zlib[method])(bytes, { maxOutputLength: maxBytes });
}

/** Makes one exchange, and keeps all of its reply. Reading stops past `maxBytes`. */
export function readWhole(
  dispatcher: Dispatcher,
  message: Message,
  signal: AbortSignal,
  maxBytes: number,
): Promise<{ status: number; headers: Record<string, string>; bytes: Buffer }> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    let status: number;
    let headers: Record<string, string>;
    exchange(dispatcher, message, signal, {
      begin(...head) {
        [status, headers] = head;
      },
      take(chunk) {
        size += chunk.length;
        if (size > maxBytes) throw tooLarge(maxBytes);
        chunks.push(chunk);
      },
      end: () => resolve({ status, headers, bytes: Buffer.concat(chunks) }),
      fail: reject,
    });
  });
}

/** A body as text. Decompressing stops past `maxBytes`. */
export async function decodeBody(bytes: Buffer, headers: Record<string, string>, maxBytes: number): Promise<string> {
  if (bytes.length === 0) return '';
  const method = DECOMPRESSORS.get(headers['content-encoding']?.toLowerCase() ?? '');
  const charset = /;\s*charset="?([^\s";,]+)/i.exec(headers['content-type'] ?? '')?.[1];
  try {
    return new TextDecoder(charset).decode(method ? await decompress(method, bytes, maxBytes) : bytes);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(maxBytes);
    throw new Failure(`the reply cannot be read (${messageOf(error)})`);
  }
}

function tooLarge(maxBytes: number): Failure {
  return new Failure(`the reply is larger than the limit of ${megabytes(maxBytes)}`, { uncertain: true });
}
