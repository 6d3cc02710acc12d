import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { createApp } from '../api/app.ts';
import type { Row } from '../database/database.ts';
import { openLocalDatabase } from '../database/open.ts';
import { Engine } from '../engine/engine.ts';
import { createNetwork } from '../outbound/network.ts';
import { environmentSecrets } from '../outbound/secrets.ts';
import { holdDataFolder } from './data-folder.ts';
import { type Environment, readSettings } from './settings.ts';

export interface LocalServerOptions {
  /** 0 picks a free one. */
  port: number;
  /** Locked while the server runs. Without it and without `databaseUrl`, the database is in memory. */
  dataDir?: string;
  /** A Postgres server to use in place of the embedded one. */
  databaseUrl?: string;
  /** Secrets and `P8_` settings. */
  env: Environment;
}

export interface LocalServer {
  url: string;
  /** Of an operator who is also admin of the first tenant. */
  key: string;
  engine: Engine;
  /** Runs SQL with the migrator's rights. */
  admin(sql: string, parameters?: (string | null)[]): Promise<Row[]>;
  close(): Promise<void>;
}

/** The routes, the runner and the tick in one process, on loopback. */
export async function startLocalServer({ port, dataDir, databaseUrl, env }: LocalServerOptions): Promise<LocalServer> {
  const settings = readSettings(env);
  const opened: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    for (const release of opened.splice(0).reverse()) await release();
  };

  try {
    const folder = dataDir === undefined ? undefined : holdDataFolder(dataDir);
    opened.push(() => folder?.release());

    const { database, operatorKey, admin, exclusive } = await openLocalDatabase(
      databaseUrl ? { url: databaseUrl } : { dataDir },
      { statementTimeoutSeconds: settings.P8_STATEMENT_TIMEOUT },
    );
    opened.push(() => database.close());

    const secrets = environmentSecrets(env);
    const network = createNetwork({ secrets, allowLoopback: true, allowedHosts: settings.P8_ALLOWED_HOSTS });
    const engine = new Engine({ database, network, leaseSeconds: settings.P8_LEASE_SECONDS });
    opened.push(() => engine.close());

    const server = createServer(getRequestListener(createApp(engine).fetch, { overrideGlobalObjects: false }));
    await once(server.listen(port, '127.0.0.1'), 'listening');
    opened.push(() => stopListening(server));
    await engine.serve({ exclusive });

    const address = { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, key: operatorKey };
    folder?.announce(address);
    return { ...address, engine, admin, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Callers that wait on a run are cut off. The run itself goes on at the next start. */
async function stopListening(server: Server): Promise<void> {
  const closed = once(server.close(), 'close');
  server.closeAllConnections();
  await closed;
}
