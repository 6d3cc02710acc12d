import { dirname, join, resolve } from 'node:path';
import { type Issue, messageOf, Refusal } from '../values/errors.ts';
import { parseJson } from '../values/json.ts';
import { DEFAULT_DATA_FOLDER } from './defaults.ts';
import { Unreachable } from './exit.ts';
import { readServerFile, type ServerAddress } from './server-file.ts';

export interface Sending {
  /** Undefined values are left out, here and in `headers`. */
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string | undefined>;
  /** JSON text, unless the headers say otherwise. */
  body?: string;
}

/** P8_URL and P8_KEY, with what they leave out taken from the local server. */
export function findServer(): ServerAddress {
  const { P8_URL, P8_KEY, P8_DATA } = process.env;
  if (P8_URL && !/^https?:\/\//.test(P8_URL)) throw new Error('P8_URL must start with http:// or https://');
  const given = P8_URL?.replace(/\/+$/, '');
  if (given && P8_KEY) return { url: given, key: P8_KEY };

  const local = P8_DATA ? readServerFile(P8_DATA) : nearestServer(resolve());
  // The local server's key is never sent anywhere else.
  if (given && given !== local?.url) throw new Error('P8_URL is set, so set P8_KEY to a key for that server');
  if (!local) throw new Unreachable('no server is running here; start one with "p8 dev", or set P8_URL and P8_KEY');
  return { url: local.url, key: P8_KEY || local.key };
}

function nearestServer(folder: string): ServerAddress | undefined {
  const parent = dirname(folder);
  return readServerFile(join(folder, DEFAULT_DATA_FOLDER)) ?? (parent === folder ? undefined : nearestServer(parent));
}

type Calling = [server: ServerAddress, method: 'GET' | 'POST', segments: string[], sending?: Sending];

/** Calls the API at the path under /v1 that these segments make. A problem document is thrown as a `Refusal`. */
export async function callApi<Reply>(...calling: Calling): Promise<Reply> {
  return parseJson(await (await send('application/json', ...calling)).text()) as Reply;
}

/** The same, for a reply of server-sent events. */
export async function* streamApi<Event>(...calling: Calling): AsyncGenerator<Event> {
  const { body } = await send('text/event-stream', ...calling);
  const { EventSourceParserStream } = await import('eventsource-parser/stream');
  const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  try {
    for await (const { data } of events ?? []) yield parseJson(data) as Event;
  } catch (error) {
    throw new Unreachable(`the connection to ${calling[0].url} broke (${messageOf(error)})`);
  }
}

async function send(
  expected: string,
  ...[{ url, key }, method, segments, { query = {}, headers, body } = {}]: Calling
): Promise<Response> {
  const target = `${url}/v1/${segments.map(encodeURIComponent).join('/')}?${new URLSearchParams(given(query))}`;
  const request = new Request(target, {
    method,
    headers: given({ authorization: `Bearer ${key}`, 'content-type': 'application/json', ...headers }),
    body,
  });
  const response = await fetch(request).catch((error: Error) => {
    const cause = messageOf(error.cause ?? error);
    throw new Unreachable(`no answer from ${url} (${cause}); start the server with "p8 dev", or check P8_URL`);
  });

  const type = response.headers.get('content-type') ?? '';
  if (response.ok && type.startsWith(expected)) return response;
  if (!type.startsWith('application/problem+json')) {
    throw new Unreachable(`${url} answered ${response.status}, but not as this API does; check P8_URL`);
  }
  const { detail, issues } = (await response.json()) as { detail: string; issues: Issue[] };
  const kind = response.status >= 500 ? 'unavailable' : 'invalid';
  throw new Refusal(kind, response.status === 401 ? `${detail}; check P8_KEY` : detail, issues);
}

function given(values: Record<string, unknown>): [string, string][] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
}
