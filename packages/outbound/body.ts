import { Failure, messageOf } from '../values/errors.ts';
import { megabytes } from '../values/limits.ts';

const DECOMPRESSORS = new Map<string, 'unzip' | 'brotliDecompress'>([
  ['gzip', 'unzip'],
  ['deflate', 'unzip'],
  ['br', 'brotliDecompress'],
]);

async function decompress(method: 'unzip' | 'brotliDecompress', bytes: Buffer, maxBytes: number): Promise<Buffer> {
  const [{ promisify }, zlib] = await Promise.all([import('node:util'), import('node:zlib')]);
  return promisify<Buffer, { maxOutputLength: number }, Buffer>(zlib[method])(bytes, { maxOutputLength: maxBytes });
}

/** A reply's body as text. Neither reading nor decompressing goes past `maxBytes`. */
export async function readText(
  body: AsyncIterable<Buffer>,
  headers: Record<string, string>,
  maxBytes: number,
): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(maxBytes);
    chunks.push(chunk);
  }
  if (size === 0) return '';

  const bytes = Buffer.concat(chunks);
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
  return new Failure(`the reply is larger than the limit of ${megabytes(maxBytes)}`);
}
