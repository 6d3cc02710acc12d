import { writeJson } from '../values/json.ts';

/** Well inside the idle limits of API Gateway and of common proxies. */
const KEEP_ALIVE_MS = 15_000;

/** Server-sent events, each taken only when the reader has room for it. A string is sent as it is, and the rest as JSON. */
export function eventStream(events: AsyncGenerator<unknown>): Response {
  const encoder = new TextEncoder();
  let keepAlive: NodeJS.Timeout | undefined;
  let cancelled = false;
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      keepAlive = setInterval(() => {
        if ((controller.desiredSize ?? 0) > 0) controller.enqueue(encoder.encode(': keep-alive\n\n'));
      }, KEEP_ALIVE_MS);
      const { done, value } = await events.next().finally(() => clearInterval(keepAlive));
      if (cancelled) return;
      if (done) controller.close();
      else controller.enqueue(encoder.encode(`data: ${typeof value === 'string' ? value : writeJson(value)}\n\n`));
    },
    cancel() {
      cancelled = true;
      clearInterval(keepAlive);
      // Not awaited: it has to wait for the event that is being waited for.
      void events.return(undefined);
    },
  });
  return new Response(body, {
    headers: { 'content-type': 'text/event-stream', 'cache-control': 'no-cache', 'x-accel-buffering': 'no' },
  });
}
