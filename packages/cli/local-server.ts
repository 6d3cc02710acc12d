import { createApp } from '../api/app.ts';
import { readAccess } from '../api/auth/settings.ts';
import { type LocalDatabase, openLocalDatabase } from '../database/open.ts';
import { Engine } from '../engine/engine.ts';
import { sqsQueue } from '../engine/sqs/queue.ts';
import { serveFromSqs } from '../engine/sqs/serve.ts';
import { createNetwork } from '../outbound/network.ts';
import { environmentSecrets } from '../outbound/secrets.ts';
import { createVault } from '../outbound/vault.ts';
import { configureTelemetry, flushTelemetry } from '../telemetry/telemetry.ts';
import { holdDataFolder } from './data-folder.ts';
import { localEncryptionKeys } from './encryption-keys.ts';
import type { ServerAddress } from './server-file.ts';
import { listenOnLoopback } from './serving.ts';
import { type Environment, readSettings } from './settings.ts';

export interface LocalServerOptions {
  /** 0 picks a free one. */
  port: number;
  /** Locked while the server runs. It holds the server's address, the encryption key and, without `databaseUrl`, the database. */
  dataDir?: string;
  /** A Postgres server to use in place of the embedded one. */
  databaseUrl?: string;
  /** Secrets and `P8_` settings. */
  env: Environment;
}

/** Its key is that of an operator who is also admin of the first tenant. */
export interface LocalServer extends ServerAddress, Pick<LocalDatabase, 'admin'> {
  engine: Engine;
  close(): Promise<void>;
}

/** The routes, the runner and the tick in one process, on loopback. */
export async function startLocalServer({ port, dataDir, databaseUrl, env }: LocalServerOptions): Promise<LocalServer> {
  const settings = readSettings(env);
  configureTelemetry({ logLevel: env.P8_LOG_LEVEL, endpoint: env.OTEL_EXPORTER_OTLP_ENDPOINT });
  const access = readAccess(env);
  const location = databaseUrl ? { url: databaseUrl } : dataDir && { dataDir };
  if (!location) throw new Error('name a data folder, or set DATABASE_URL');
  const opened: (() => unknown)[] = [];
  const close = async (): Promise<void> => {
    for (const release of opened.splice(0).reverse()) await release();
  };

  try {
    const folder = dataDir ? holdDataFolder(dataDir) : undefined;
    opened.push(() => folder?.release());
    const keys = localEncryptionKeys(env, dataDir);

    const statementTimeoutSeconds = settings.P8_STATEMENT_TIMEOUT;
    const { database, operatorKey, admin, exclusive } = await openLocalDatabase(location, { statementTimeoutSeconds });
    opened.push(() => database.close(), flushTelemetry);

    const secrets = environmentSecrets(env);
    const vault = createVault(database, async () => keys);
    const network = createNetwork({ secrets, vault, allowLoopback: true, allowedHosts: settings.P8_ALLOWED_HOSTS });
    opened.push(() => network.close());

    const queueUrl = settings.P8_QUEUE_URL;
    const queue = queueUrl ? sqsQueue({ queueUrl }) : undefined;
    const engine = new Engine({
      database,
      network,
      queue,
      leaseSeconds: settings.P8_LEASE_SECONDS,
      retentionDays: settings.P8_RETENTION_DAYS,
    });
    let polling: { stop(): Promise<void> } | undefined;
    // Together, since polling waits for the steps in hand, which only the engine can stop.
    opened.push(() => Promise.all([polling?.stop(), engine.close()]));

    const server = await listenOnLoopback(port, createApp(engine, access).fetch);
    opened.push(server.close);
    await engine.serve({ exclusive });
    if (queueUrl) polling = serveFromSqs(engine, { queueUrl });

    const address = { url: server.url, key: operatorKey };
    folder?.announce(address);
    return { ...address, engine, admin, close };
  } catch (error) {
    await close();
    throw error;
  }
}
