import { Readable } from 'node:stream';
import { executionModeStreamifyResponse } from '@middy/core/StreamifyResponse';
import type { APIGatewayProxyEvent, StreamifyHandler } from 'aws-lambda';
import { createApp } from '../../packages/api/app.ts';
import { readAccess } from '../../packages/api/auth/settings.ts';
import type { Invocation } from '../../packages/api/route.ts';
import type { Engine } from '../../packages/engine/engine.ts';
import { flushTelemetry } from '../../packages/telemetry/telemetry.ts';
import { isLogged, type LogFields, log } from '../../packages/values/log.ts';
import { wrap } from './wrap.ts';

interface Serving {
  event: APIGatewayProxyEvent;
  /** Aborts once the response has ended, or can no longer be sent. */
  signal: AbortSignal;
  work: Promise<unknown>[];
}

/** Serves a REST API's streaming proxy integration. */
export function apiHandler(engine: Engine): StreamifyHandler<APIGatewayProxyEvent> {
  const app = createApp(engine, readAccess(process.env));
  const respond = wrap(
    async ({ event, signal, work }: Serving, context) => {
      const deadline = Date.now() + context.getRemainingTimeInMillis();
      const invocation: Invocation = { deadline, waitUntil: (promise) => void work.push(promise) };
      const began = Date.now();
      const response = await app.fetch(toRequest(event, signal), { invocation });
      if (isLogged('info')) {
        log('info', 'request', {
          request_id: context.awsRequestId,
          ...describe(app, event, response),
          ms: Date.now() - began,
        });
      }
      return {
        statusCode: response.status,
        headers: Object.fromEntries(response.headers),
        body: Readable.from(chunksOf(response, work), { highWaterMark: 1 }),
      };
    },
    { executionMode: executionModeStreamifyResponse },
  ) as unknown as StreamifyHandler<Serving>;

  return awslambda.streamifyResponse(async (event, stream, context) => {
    const ended = new AbortController();
    const work: Serving['work'] = [];
    try {
      await respond({ event, signal: ended.signal, work }, stream, context);
    } finally {
      ended.abort();
      // The environment freezes on return, and a response that broke off has not waited.
      await Promise.all(work).finally(flushTelemetry);
    }
  });
}

/** The route stands for the path, which may hold a record's key or a session's name. */
function describe(app: ReturnType<typeof createApp>, event: APIGatewayProxyEvent, response: Response): LogFields {
  const { httpMethod: method, path } = event;
  const routes = app.router.match(method, path)[0].map(([[, route]]) => route.path);
  const run_id = path.match(/\/v1\/runs\/([\da-f-]{36})/)?.[1];
  return { method, route: routes.find((route) => !route.endsWith('*')), status: response.status, run_id };
}

function toRequest(event: APIGatewayProxyEvent, signal: AbortSignal): Request {
  const url = new URL(`https://${event.requestContext.domainName}${event.path}`);
  url.search = String(new URLSearchParams(pairs(event.multiValueQueryStringParameters)));
  const hasBody = event.body && !['GET', 'HEAD'].includes(event.httpMethod);
  return new Request(url, {
    signal,
    method: event.httpMethod,
    headers: pairs(event.multiValueHeaders),
    body: hasBody ? Buffer.from(event.body ?? '', event.isBase64Encoded ? 'base64' : 'utf8') : null,
  });
}

function pairs(lists: Record<string, string[] | undefined> | null): [string, string][] {
  return Object.entries(lists ?? {}).flatMap(([name, values = []]) =>
    values.map((value): [string, string] => [name, value]),
  );
}

async function* chunksOf(response: Response, work: Serving['work']): AsyncGenerator<Uint8Array> {
  yield* response.body ?? [];
  await Promise.all(work);
}
