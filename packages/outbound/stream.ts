import type { Dispatcher } from 'undici';
import { decompressStream } from './compression.ts';
import { exchange } from './exchange.ts';
import { firstMessage } from './message.ts';
import type { StreamRequest } from './outbound.ts';
import { failureOfStatus } from './status.ts';

/** A `Response` takes no later status, and no body with these. */
const LAST_STATUS = 599;
const BODILESS = new Set([204, 205, 304]);
/** The SDKs cancel a body at its last event. If its end follows within this time, the connection is kept. */
const LINGER_MS = 250;

/** Resolves when the reply begins. Its body is queued as it arrives, so it has to be read or cancelled. */
export function stream(dispatcher: Dispatcher, request: StreamRequest): Promise<Response> {
  const message = firstMessage(request);
  message.headers['accept-encoding'] = 'gzip';
  return new Promise((resolve, reject) => {
    let queue: ReadableStreamDefaultController<Buffer> | undefined;
    const body = new ReadableStream<Buffer>({
      start(controller) {
        queue = controller;
      },
      cancel(reason) {
        queue = undefined;
        setTimeout(drop, LINGER_MS, reason).unref();
      },
    });
    const drop = exchange(dispatcher, message, request.signal, {
      begin(status, headers) {
        if (status > LAST_STATUS) throw failureOfStatus(status, headers, '');
        resolve(new Response(BODILESS.has(status) ? null : decompressStream(body, headers), { status, headers }));
      },
      take: (chunk) => queue?.enqueue(chunk),
      end: () => queue?.close(),
      fail(error) {
        reject(error);
        queue?.error(error);
      },
    });
  });
}
