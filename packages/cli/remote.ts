import { dirname, join, resolve } from 'node:path';
import { PercolateError } from '../client/error.ts';
import { type Calling as Requesting, Transport } from '../client/transport.ts';
import { Refusal } from '../values/errors.ts';
import { DEFAULT_DATA_FOLDER } from './defaults.ts';
import { Unreachable } from './exit.ts';
import { readServerFile, type ServerAddress } from './server-file.ts';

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

type Calling = [server: ServerAddress, ...request: Requesting];

/** Calls the API at the path under /v1 that these segments make. A problem document is thrown as a `Refusal`. */
export async function callApi<Reply>(...[server, ...request]: Calling): Promise<Reply> {
  return transportTo(server)
    .call<Reply>(...request)
    .catch(explain);
}

/** The same, for a reply of server-sent events. */
export async function* streamApi<Event>(...[server, ...request]: Calling): AsyncGenerator<Event> {
  try {
    yield* transportTo(server).stream<Event>(...request);
  } catch (error) {
    explain(error);
  }
}

/** Someone at a terminal would rather hear at once that the server is away. */
function transportTo({ url, key }: ServerAddress): Transport {
  return new Transport({ url, key, retries: 0 });
}

function explain(error: unknown): never {
  if (!(error instanceof PercolateError)) throw error;
  const { status, detail, issues } = error.problem;
  if (status === 0) throw new Unreachable(`${detail}; start the server with "p8 dev", or check P8_URL`);
  throw new Refusal(
    status >= 500 ? 'unavailable' : 'invalid',
    status === 401 ? `${detail}; check P8_KEY` : detail,
    issues,
  );
}
