// A reply's `content-encoding`. Zlib is loaded only for a reply that has one.
const METHODS = new Map<
  string,
  { whole: 'unzip' | 'brotliDecompress'; piecewise: 'createUnzip' | 'createBrotliDecompress' }
>([
  ['gzip', { whole: 'unzip', piecewise: 'createUnzip' }],
  ['deflate', { whole: 'unzip', piecewise: 'createUnzip' }],
  ['br', { whole: 'brotliDecompress', piecewise: 'createBrotliDecompress' }],
]);

type Headers = Record<string, string>;

const encodingOf = (headers: Headers): string => headers['content-encoding']?.toLowerCase() ?? '';

/** Throws ERR_BUFFER_TOO_LARGE past `maxBytes`. */
export async function decompress(bytes: Buffer, headers: Headers, maxBytes: number): Promise<Buffer> {
  const method = METHODS.get(encodingOf(headers))?.whole;
  if (!method) return bytes;
  const [{ promisify }, zlib] = await Promise.all([import('node:util'), import('node:zlib')]);
  return promisify<Buffer, { maxOutputLength: number }, Buffer>(zlib[method])(bytes, { maxOutputLength: maxBytes });
}

export function decompressStream(body: ReadableStream<Buffer>, headers: Headers): ReadableStream<Buffer> {
  const method = METHODS.get(encodingOf(headers))?.piecewise;
  if (!method) return body;
  const zlib = process.getBuiltinModule('node:zlib');
  const { Readable, pipeline } = process.getBuiltinModule('node:stream');
  // Servers that flush each event often leave out gzip's trailer.
  const finishFlush = zlib.constants[method === 'createUnzip' ? 'Z_SYNC_FLUSH' : 'BROTLI_OPERATION_FLUSH'];
  const plain = pipeline(Readable.fromWeb(body), zlib[method]({ finishFlush }), () => {});
  // Readable.toWeb would hide zlib's message, and ReadableStream.from cannot be cancelled during a read.
  const pieces = plain[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(queue) {
      const { done, value } = await pieces.next();
      if (done) queue.close();
      else queue.enqueue(value);
    },
    cancel: () => void plain.destroy(),
  });
}
