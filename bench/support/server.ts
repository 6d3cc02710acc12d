import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type LocalServer, startLocalServer } from '../../packages/cli/local-server.ts';
import { callApi } from '../../packages/cli/remote.ts';
import { connectAdmin } from '../../packages/database/postgres.ts';
import { writeJson } from '../../packages/values/json.ts';

export interface BenchDatabase {
  url: string;
  drop(): Promise<void>;
}

export interface BenchServer extends LocalServer {
  databaseUrl: string;
  /** The operator, who starts the runs. */
  userId: string;
  apply(documents: object | object[]): Promise<void>;
}

export function postgresUrl(): string {
  const url = process.env.BENCH_DATABASE_URL;
  if (!url) throw new Error('set BENCH_DATABASE_URL to a throwaway Postgres 18 server with pgvector, as a superuser');
  return url;
}

/** An empty database on the server that BENCH_DATABASE_URL names. */
export async function freshDatabase(): Promise<BenchDatabase> {
  const serverUrl = postgresUrl();
  const run = async (sql: string): Promise<void> => {
    const admin = await connectAdmin(serverUrl);
    await admin.script(sql).finally(() => admin.close());
  };
  const name = `p8_bench_${randomBytes(4).toString('hex')}`;
  await run(`create database ${name}`);
  return {
    url: Object.assign(new URL(serverUrl), { pathname: `/${name}` }).href,
    drop: () => run(`drop database ${name} with (force)`),
  };
}

/** The product with its default settings, in this process, on a database of its own. */
export async function startBenchServer(): Promise<BenchServer> {
  const database = await freshDatabase();
  const dataDir = mkdtempSync(join(tmpdir(), 'p8-bench-'));
  const server = await startLocalServer({ port: 0, dataDir, databaseUrl: database.url, env: {} });
  const { id: userId } = await callApi<{ id: string }>(server, 'GET', ['me']);
  return {
    ...server,
    userId,
    databaseUrl: database.url,
    apply: (documents) => callApi(server, 'POST', ['definitions'], { body: writeJson(documents) }),
    async close() {
      await server.close();
      await database.drop();
      rmSync(dataDir, { recursive: true });
    },
  };
}
