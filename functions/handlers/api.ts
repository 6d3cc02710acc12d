import { Readable } from 'node:stream';
import type { APIGatewayProxyEvent } from 'aws-lambda';
import { createApp } from '../../packages/api/app.ts';
import type { Engine } from '../../packages/engine/engine.ts';
import { type Handler, wrap } from './wrap.ts';

/** Serves a REST API's streaming proxy integration. */
export function apiHandler(engine: Engine): Handler<APIGatewayProxyEvent, unknown> {
  const app = createApp(engine);
  return wrap(
    async (event: APIGatewayProxyEvent) => {
      const response = await app.fetch(toRequest(event));
      return {
        statusCode: response.status,
        headers: Object.fromEntries(response.headers),
        body: Readable.from(chunksOf(response)),
      };
    },
    { streamifyResponse: true },
  );
}

function toRequest(event: APIGatewayProxyEvent): Request {
  const url = new URL(`https://${event.requestContext.domainName}${event.path}`);
  url.search = String(new URLSearchParams(pairs(event.multiValueQueryStringParameters)));
  const hasBody = event.body && !['GET', 'HEAD'].includes(event.httpMethod);
  return new Request(url, {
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

async function* chunksOf(response: Response): AsyncGenerator<string | Uint8Array> {
  // Lambda sends the status and headers with the first write, so an empty or slow body needs one too.
  yield '';
  yield* response.body ?? [];
}
