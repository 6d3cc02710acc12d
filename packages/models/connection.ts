import type { CompiledModel } from '../definitions/compiled.ts';
import type { Outbound } from '../outbound/outbound.ts';
import { redact } from '../outbound/redact.ts';
import { writeJson } from '../values/json.ts';
import { LIMITS } from '../values/limits.ts';
import { modelFailure } from './failure.ts';

export interface ModelContext {
  outbound: Outbound;
  signal: AbortSignal;
}

/** Options that both SDKs take. */
interface ClientOptions {
  baseURL: string;
  apiKey: string;
  fetch: typeof fetch;
  maxRetries: 0;
  timeout: number;
  logLevel: 'off';
  openTelemetry: false;
}
type Sdk<Client> = new (options: ClientOptions) => Client;

export interface Connection {
  client<Client>(Sdk: Sdk<Client>): Client;
  /** For one request, with the model's `options` laid over it. */
  send(body: object): { body: string; headers: Record<string, string>; signal: AbortSignal; fetchOptions: object };
}

const clients = new Map<Sdk<unknown>, Map<string, unknown>>();

/** A client is slow to make, so all tenants share it. It holds no secret: each request brings its own way to `fetch`. */
function clientFor<Client>(Sdk: Sdk<Client>, baseURL: string): Client {
  return clients.getOrInsert(Sdk, new Map()).getOrInsertComputed(baseURL, () => {
    const ownFetch: typeof fetch = (url, init) => (init as { via: typeof fetch }).via(url, init);
    // Given no key, an SDK looks for one in the environment. The engine does the retrying.
    const quiet = { apiKey: 'unused', maxRetries: 0, logLevel: 'off', openTelemetry: false } as const;
    return new Sdk({ ...quiet, baseURL, fetch: ownFetch, timeout: LIMITS.callSeconds * 1000 });
  }) as Client;
}

/** The SDKs add others from environment variables, which are not meant for every server. */
const SENT_HEADERS = ['accept', 'content-type', 'user-agent', 'anthropic-version'];

/** Runs one exchange with a model. Whatever goes wrong becomes a `Failure` that names the model and holds no secret. */
export async function withConnection<Result>(
  model: CompiledModel,
  { outbound, signal }: ModelContext,
  exchange: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const anthropic = model.api === 'anthropic';
  const baseURL = model.base_url ?? (anthropic ? 'https://api.anthropic.com' : 'https://api.openai.com/v1');
  const secret = model.credential_ref && (await outbound.secret(model.credential_ref, new URL(baseURL).origin));
  const options = Object.fromEntries(
    Object.entries(model.options ?? {}).map(([key, value]) => [key, value ?? undefined]),
  );

  const guardedFetch: typeof fetch = (url, init) => {
    // Not the SDK's own signal, which also aborts when a whole reply has been read and its end is still to come.
    const { headers: given, body } = init as { headers: Headers; body: string };
    const headers: Record<string, string> = {};
    for (const name of SENT_HEADERS) if (given.has(name)) headers[name] = given.get(name) as string;
    if (secret) Object.assign(headers, anthropic ? { 'x-api-key': secret } : { authorization: `Bearer ${secret}` });
    return outbound.stream({ url: new URL(url as string), method: 'POST', headers, body, signal });
  };
  try {
    return await exchange({
      client: (Sdk) => clientFor(Sdk, baseURL),
      send: (body) => ({
        body: writeJson({ ...body, ...options }),
        headers: { 'content-type': 'application/json' },
        signal,
        fetchOptions: { via: guardedFetch },
      }),
    });
  } catch (error) {
    signal.throwIfAborted();
    throw modelFailure(model.name, error, (text) => (secret ? redact(text, secret) : text));
  }
}
