// A server, and each way in to it. Every call gives the reply as JSON or rows.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client as McpClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import pg from 'pg';
import { callApi } from '../../packages/cli/remote.ts';
import { type Client, connect } from '../../packages/client/index.ts';
import type { Approval } from '../../packages/client/shapes.ts';
import { parseJson, writeJson } from '../../packages/values/json.ts';
import { type BenchServer, startBenchServer } from '../support/server.ts';

const P8 = fileURLToPath(new URL('../../packages/cli/main.ts', import.meta.url));

/** The fields that the features read. */
export interface Reply {
  id: string;
  run: string;
  session: string;
  status: string;
  output: unknown;
  saved: number;
  rows: unknown[];
  items: Record<string, unknown>[];
  approvals: Approval[];
}

export interface World {
  server: BenchServer;
  client: Client;
  mcp: McpClient;
  /** A GET, or a POST when there is a body. */
  http(path: string, body?: unknown): Promise<Reply>;
  cli(...args: string[]): Promise<Reply>;
  /** What a command prints without `--json`. */
  printed(...args: string[]): Promise<string>;
  /** As a login that is tied to the same user. */
  sql(text: string, ...values: unknown[]): Promise<Record<string, unknown>[]>;
  file(content: unknown): string;
  close(): Promise<void>;
}

export async function openWorld(): Promise<World> {
  const server = await startBenchServer();
  const folder = mkdtempSync(join(tmpdir(), 'p8-bench-'));
  const login = `bench_${randomUUID().slice(0, 8)}`;
  const password = randomUUID();
  await server.admin(`create role ${login} login password '${password}'`);
  await server.admin(
    'select p8.link_login($1, t.name, u.name) from p8_core.users u join p8_core.tenants t on t.id = u.tenant_id where u.id = $2',
    [login, server.userId],
  );
  const connection = new pg.Client(Object.assign(new URL(server.databaseUrl), { username: login, password }).href);
  await connection.connect();
  const mcp = new McpClient({ name: 'bench', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  const requestInit = { headers: { authorization: `Bearer ${server.key}` } };
  await mcp.connect(new StreamableHTTPClientTransport(new URL('/v1/mcp', server.url), { requestInit }));

  async function printed(...args: string[]): Promise<string> {
    const settings = { env: { P8_URL: server.url, P8_KEY: server.key }, maxBuffer: 2 ** 26, timeout: 120_000 };
    const command = promisify(execFile)(process.execPath, [P8, ...args], settings);
    // A run that fails is a result, though its command exits with 1.
    const ended = command.catch((error) =>
      error.stdout?.includes('"status":"failed"') ? error : Promise.reject(error),
    );
    return (await ended).stdout;
  }

  return {
    server,
    client: connect({ url: server.url, key: server.key }),
    mcp,
    http(path, body) {
      const { pathname, searchParams } = new URL(path, server.url);
      const sending = { query: Object.fromEntries(searchParams), body: body === undefined ? body : writeJson(body) };
      return callApi(server, body === undefined ? 'GET' : 'POST', pathname.split('/').slice(1), sending);
    },
    cli: async (...args) => parseJson(await printed(...args, '--json')) as unknown as Reply,
    printed,
    sql: async (text, ...values) => (await connection.query(text, values)).rows,
    file(content) {
      const path = join(folder, `${randomUUID()}.json`);
      writeFileSync(path, writeJson(content));
      return path;
    },
    async close() {
      await Promise.all([connection.end(), mcp.close()]);
      await server.admin(`drop role ${login}`).finally(server.close);
      rmSync(folder, { recursive: true });
    },
  };
}

export async function countOf(items: AsyncIterable<unknown>): Promise<number> {
  let count = 0;
  for await (const _ of items) count++;
  return count;
}
