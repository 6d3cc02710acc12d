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

/** Calls the API at the path under /v1 that these segments make. A problem document is thrown as a `Refusal`. */
export async function callApi<Reply>(
  { url, key }: ServerAddress,
  method: 'GET' | 'POST',
  segments: string[],
  { query = {}, headers, body }: Sending = {},
): Promise<Reply> {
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
  if (response.ok && type.startsWith('application/json')) return parseJson(await response.text()) as Reply;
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
