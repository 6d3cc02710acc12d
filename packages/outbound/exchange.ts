import type { Dispatcher } from 'undici';
import { checkMessage, type Message } from './message.ts';

/** What hears one reply. After `end` or `fail` it hears no more, and an error that it throws is its `fail`. */
export interface Receiver {
  /** Header names are in lower case. */
  begin(status: number, headers: Record<string, string>): void;
  take(chunk: Buffer): void;
  end(): void;
  fail(error: unknown): void;
}

/**
 * Sends one request, and gives the way to drop it. Undici's `request` and `fetch` wrap this in streams, which cost more
 * than the call itself.
 */
export function exchange(
  dispatcher: Dispatcher,
  message: Message,
  signal: AbortSignal | undefined,
  receiver: Receiver,
): (reason: unknown) => void {
  checkMessage(message);
  signal?.throwIfAborted();
  let connected: Dispatcher.DispatchController | undefined;
  let over = false;

  function close(): void {
    over = true;
    signal?.removeEventListener('abort', abort);
  }
  // Undici can drop a request only once it is connected, and connecting may take longer than the step has.
  function drop(reason: unknown): void {
    if (over) return;
    close();
    receiver.fail(reason);
    connected?.abort(new Error('dropped'));
  }
  const abort = (): void => drop(signal?.reason);
  signal?.addEventListener('abort', abort);

  const { url, method, headers, body } = message;
  dispatcher.dispatch(
    { origin: url.origin, path: url.pathname + url.search, method, headers, body },
    {
      onRequestStart(controller) {
        connected = controller;
        if (over) controller.abort(new Error('dropped'));
      },
      onResponseStart(_, status, received) {
        if (!over && status >= 200) receiver.begin(status, joinRepeated(received));
      },
      onResponseData(_, chunk) {
        if (!over) receiver.take(chunk);
      },
      onResponseEnd() {
        if (over) return;
        close();
        receiver.end();
      },
      onResponseError: (_, error) => drop(error),
    },
  );
  return drop;
}

function joinRepeated(headers: Record<string, string | string[] | undefined>): Record<string, string> {
  // Joined, these would be a URL that the server never named.
  if (Array.isArray(headers.location)) {
    headers.location = [...new Set(headers.location)];
    if (headers.location.length > 1) delete headers.location;
  }
  for (const name in headers) if (Array.isArray(headers[name])) headers[name] = headers[name].join(', ');
  return headers as Record<string, string>;
}
