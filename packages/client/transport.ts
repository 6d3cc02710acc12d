import { messageOf } from '../values/errors.ts';
import { isJsonObject, numberFrom, parseJson, writeJson } from '../values/json.ts';
import { invalid, isPassing, noAnswer, PercolateError, type Problem } from './error.ts';
import { backoff, sleep } from './pause.ts';
import type { Abortable } from './shapes.ts';

export interface Connection {
  url: string;
  /** A key, a token or a JWT. A function is asked before each request, so it can renew one. */
  key: string | (() => string | Promise<string>);
  /** How often a request that is safe to repeat is tried again. 5 by default, which spans about five seconds. */
  retries?: number;
  fetch?: (request: Request) => Promise<Response>;
}

export interface Sending extends Abortable {
  /** Undefined values are left out, here and in `headers`. */
  query?: Record<string, string | number | boolean | undefined>;
  headers?: Record<string, string | undefined>;
  /** JSON text, unless the headers say otherwise. */
  body?: string;
  /** Whether sending it twice does what sending it once does. By default only a GET is. */
  repeatable?: boolean;
}

/** The segments make the path under /v1. */
export type Calling = [method: 'GET' | 'POST' | 'DELETE', segments: string[], sending?: Sending];

const PAGE_SIZE = 200;

export class Transport {
  readonly retries: number;
  readonly #url: string;
  readonly #key: Connection['key'];
  readonly #fetch: NonNullable<Connection['fetch']>;

  constructor({ url, key, retries = 5, fetch: send }: Connection) {
    if (!/^https?:\/\/./i.test(url)) throw invalid('url must start with http:// or https://');
    // Errors quote the url, and these parts of one may hold a secret, as the console's link does.
    if (!URL.canParse(url) || /[?#]|^\w+:\/\/[^/]*@/.test(url)) {
      throw invalid("url must be the server's address alone, with no user name, ? or #");
    }
    if (!key) throw invalid('key is required');
    this.retries = retries;
    this.#url = url.trim().replace(/\/+$/, '');
    this.#key = key;
    // A browser's fetch refuses to be called as a method of anything else.
    this.#fetch = (request) => (send ?? fetch)(request);
  }

  call<Reply>(...calling: Calling): Promise<Reply> {
    return this.#retrying(calling, async () => {
      const response = await this.#send('application/json', calling);
      return (response.status === 204 ? undefined : await this.#read(response, calling)) as Reply;
    });
  }

  post<Reply>(segments: string[], value: unknown, sending?: Sending): Promise<Reply> {
    return this.call('POST', segments, { ...sending, body: toJson(value) });
  }

  /** Each page is fetched when the one before it is used up. */
  async *list<Item>(segments: string[], { signal, ...filter }: Abortable = {}): AsyncGenerator<Item, void> {
    let after: string | undefined;
    do {
      const query = { ...filter, limit: PAGE_SIZE, after };
      const page = await this.call<{ items: Item[]; next: string | null }>('GET', segments, { query, signal });
      yield* page.items;
      after = page.next ?? undefined;
    } while (after !== undefined);
  }

  async *stream<Event>(...calling: Calling): AsyncGenerator<Event, void> {
    const { EventSourceParserStream } = await import('eventsource-parser/stream');
    const { body } = await this.#retrying(calling, () => this.#send('text/event-stream', calling));
    if (!body) return;
    // Safari cannot iterate over a stream.
    const reader = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
    try {
      for (let next = await reader.read(); !next.done; next = await reader.read()) {
        yield parseJson(next.value.data) as Event;
      }
    } catch (error) {
      this.#lost(`the connection to ${this.#url} broke`, error, calling);
    } finally {
      await reader.cancel().catch(() => {});
    }
  }

  async #retrying<Reply>([method, , sending = {}]: Calling, attempt: () => Promise<Reply>): Promise<Reply> {
    const { signal, repeatable = method === 'GET' } = sending;
    for (let misses = 0; ; misses++) {
      signal?.throwIfAborted();
      try {
        return await attempt();
      } catch (error) {
        if (!repeatable || !isPassing(error) || misses >= this.retries) throw error;
      }
      await sleep(backoff(misses), signal);
    }
  }

  async #send(expected: string, calling: Calling): Promise<Response> {
    const [method, segments, { query = {}, headers, body, signal } = {}] = calling;
    // A URL would resolve these away, and name another route.
    if (segments.some((segment) => /^\.{0,2}$/.test(segment))) throw invalid('a name or id must not be empty, . or ..');
    const key = tidyKey(typeof this.#key === 'string' ? this.#key : await this.#key());
    const [unfit] = given({ ...headers }).find(([, value]) => /[^ -\xff]/.test(value)) ?? [];
    if (unfit) throw invalid(`${unfit} must be one line of Latin-1 text`);
    const target = `${this.#url}/v1/${segments.map(encodeURIComponent).join('/')}?${new URLSearchParams(given(query))}`;
    const request = new Request(target, {
      method,
      headers: given({ authorization: `Bearer ${key}`, 'content-type': 'application/json', ...headers }),
      body,
      signal,
    });
    const response = await this.#fetch(request).catch((error) =>
      this.#lost(`no answer from ${this.#url}`, error, calling),
    );

    const type = response.headers.get('content-type') ?? '';
    if (response.status === 204 || (response.ok && type.startsWith(expected))) return response;
    if (type.startsWith('application/problem+json')) {
      throw new PercolateError((await this.#read(response, calling)) as Problem);
    }
    await response.body?.cancel();
    throw noAnswer(`${this.#url} answered ${response.status}, but not as this API does`);
  }

  #read(response: Response, calling: Calling): Promise<unknown> {
    return response
      .text()
      .then(parseJson)
      .catch((error) => this.#lost(`the reply from ${this.#url} broke off`, error, calling));
  }

  #lost(what: string, error: unknown, [, , sending]: Calling): never {
    sending?.signal?.throwIfAborted();
    throw noAnswer(`${what} (${messageOf((error as Error).cause ?? error)})`, error);
  }
}

/** JSON in which a bigint is a number with all its digits. */
export function toJson(value: unknown): string {
  return writeJson(withoutBigints(value));
}

function withoutBigints(value: unknown): unknown {
  if (typeof value === 'bigint') return numberFrom(String(value));
  if (Array.isArray(value)) return value.map(withoutBigints);
  if (!isJsonObject(value) || typeof value.toJSON === 'function') return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withoutBigints(member)]));
}

/** Checked here, since fetch's own refusal of a header quotes it. */
function tidyKey(key: string): string {
  const tidy = key.trim();
  if (/^[!-~]+$/.test(tidy)) return tidy;
  const detail = 'the key must be one word, with no space, line break or character outside ASCII';
  throw new PercolateError({ status: 401, title: 'Unauthorized', detail });
}

function given(values: Record<string, unknown>): [string, string][] {
  return Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
}
