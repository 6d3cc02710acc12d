import { startLocalServer } from '../../packages/cli/local-server.ts';
import { parseJson, writeJson } from '../../packages/values/json.ts';
import { testDatabase } from './database.ts';

/** Calls the API with one key. A string or bytes are sent as they are, and any other body as JSON. */
export function clientFor({ url, key }) {
  async function send(method, path, body?, headers = {}) {
    const raw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
    const response = await fetch(url + path, {
      method,
      headers: { authorization: `Bearer ${key}`, ...(raw ? {} : { 'content-type': 'application/json' }), ...headers },
      body: raw ? body : writeJson(body),
    });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, body: isJson ? parseJson(text) : undefined, text, headers: response.headers };
  }

  async function succeed(method, path, body?) {
    const reply = await send(method, path, body);
    if (reply.status >= 300) throw new Error(`${method} ${path} gave ${reply.status}: ${reply.text}`);
    return reply.body;
  }

  /** The run, once it has ended. */
  async function finished(runId) {
    const run = await succeed('GET', `/v1/runs/${runId}?wait=50`);
    if (run.status === 'running' || run.status === 'waiting') throw new Error(`the run did not end: ${writeJson(run)}`);
    return run;
  }

  /** The run, without waiting for it. */
  const start = (workflow, input = {}) => succeed('POST', `/v1/workflows/${workflow}/runs`, { input });

  return {
    url,
    key,
    get: (path, headers?) => send('GET', path, undefined, headers),
    post: (path, body?, headers?) => send('POST', path, body, headers),
    put: (path, body?, headers?) => send('PUT', path, body, headers),
    delete: (path, headers?) => send('DELETE', path, undefined, headers),
    /** Takes YAML, a document or an array of documents. Throws when they are refused. */
    apply: (documents) => succeed('POST', '/v1/definitions', documents),
    start,
    finished,
    run: async (workflow, input = {}) => finished((await start(workflow, input)).id),
    /** A client for a new user, with that user's `id`. */
    async user(tenant, name, roles = ['member']) {
      const user = await succeed('POST', '/v1/users', { tenant, name, roles });
      return { ...clientFor({ url, key: user.key }), id: user.id };
    },
  };
}

/** A server in this process on a fresh database, which is also a client for its operator. */
export async function startServer({ env = {} } = {}) {
  const { url: databaseUrl, dataDir } = await testDatabase();
  const server = await startLocalServer({ port: 0, dataDir, databaseUrl, env });
  return { ...clientFor(server), ...server, databaseUrl };
}
