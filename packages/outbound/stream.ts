import type { Dispatcher } from 'undici';
import { exchange } from './exchange.ts';
import { firstMessage } from './message.ts';
import type { StreamRequest } from './outbound.ts';

const BODILESS = new Set([204, 205, 304]);

/** Resolves when the reply begins. Its body is queued as it arrives, so it has to be read or cancelled. */
export function stream(dispatcher: Dispatcher, request: StreamRequest): Promise<Response> {
  const message = firstMessage(request);
  message.headers['accept-encoding'] = 'gzip';
  return new Promise((resolve, reject) => {
    let queue: ReadableStreamDefaultController<Buffer<ArrayBuffer>>;
    const body = new ReadableStream<Buffer<ArrayBuffer>>({
      start(controller) {
        queue = controller;
      },
      cancel: (reason) => drop(reason),
    });
    const drop = exchange(dispatcher, message, request.signal, {
      begin(status, headers) {
        const zipped = headers['content-encoding']?.toLowerCase() === 'gzip';
        const plain = zipped ? body.pipeThrough(new DecompressionStream('gzip')) : body;
        resolve(new Response(BODILESS.has(status) ? null : plain, { status, headers }));
      },
      take: (chunk) => queue.enqueue(chunk as Buffer<ArrayBuffer>),
      end: () => queue.close(),
      fail(error) {
        reject(error);
        queue.error(error);
      },
    });
  });
}
