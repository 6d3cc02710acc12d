import { createHmac } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { parseIntoClientConfig } from 'pg-connection-string';
import { type AdminConnection, Database, type Row } from './database.ts';
import { EmbeddedPostgres } from './embedded.ts';
import { ensureOperator } from './keys.ts';
import { DEFAULT_STATEMENT_TIMEOUT_SECONDS, ensureLogin } from './logins.ts';
import { asOwner, migrate } from './migrator.ts';
import { connectAdmin, postgresDriver } from './postgres.ts';

export type DatabaseLocation = { url: string } | { dataDir: string };

export interface LocalDatabase {
  database: Database;
  operatorKey: string;
  /** Runs one statement with the migrator's rights. */
  admin(sql: string, parameters?: (string | null)[]): Promise<Row[]>;
  /** No other process can be using this database, so any lease found in it is dead. */
  exclusive: boolean;
}

interface Options {
  statementTimeoutSeconds?: number;
}

/** Migrates the database, makes its first operator, and connects as a login that row-level security applies to. */
export function openLocalDatabase(location: DatabaseLocation, options: Options = {}): Promise<LocalDatabase> {
  const timeout = options.statementTimeoutSeconds ?? DEFAULT_STATEMENT_TIMEOUT_SECONDS;
  return 'url' in location ? openServer(location.url, timeout) : openEmbedded(location.dataDir, timeout);
}

async function openServer(url: string, timeoutSeconds: number): Promise<LocalDatabase> {
  async function withAdmin<Result>(work: (admin: AdminConnection) => Promise<Result>): Promise<Result> {
    const admin = await connectAdmin(url);
    return work(admin).finally(() => admin.close());
  }
  const { user, password, name, operatorKey } = await withAdmin((admin) => prepare(admin, timeoutSeconds));
  return {
    database: new Database(postgresDriver({ ...parseIntoClientConfig(url), database: name, user, password })),
    operatorKey,
    admin: (sql, parameters) => withAdmin((admin) => admin.query(sql, parameters)),
    exclusive: false,
  };
}

async function openEmbedded(dataDir: string, timeoutSeconds: number): Promise<LocalDatabase> {
  const folder = join(dataDir, 'postgres');
  if (!existsSync(folder)) await createCluster(folder);
  const postgres = new EmbeddedPostgres(folder);
  try {
    const admin = postgres.admin();
    const { user, operatorKey } = await prepare(admin, timeoutSeconds);
    const database = new Database(postgres.driver(user, timeoutSeconds));
    return { database, operatorKey, admin: admin.query, exclusive: true };
  } catch (error) {
    await postgres.close();
    throw error;
  }
}

/** Built aside and then moved, so that a kill during the first start leaves no half-made database. */
async function createCluster(folder: string): Promise<void> {
  const draft = `${folder}.new`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { recursive: true, mode: 0o700 });
  await new EmbeddedPostgres(draft).close();
  await rename(draft, folder);
}

async function prepare(
  admin: AdminConnection,
  statementTimeoutSeconds: number,
): Promise<{ user: string; password: string; name: string; operatorKey: string }> {
  await migrate(admin);
  const [row] = await asOwner(admin, () =>
    admin.query(`select encode(seal_key, 'hex') as secret, current_database() as name from p8_core.deployment`),
  );
  const { secret, name } = row as { secret: string; name: string };
  // Derived from what only the migrator can read, so that every server on this database agrees on them.
  const derive = (purpose: string): string => createHmac('sha256', secret).update(`${purpose} ${name}`).digest('hex');
  const user = `p8_server_${derive('login').slice(0, 12)}`;
  const password = derive('password');
  const operatorKey = `p8_${derive('operator key')}`;

  const roles = ['p8_api', 'p8_tick', 'p8_dead_letter'] as const;
  await ensureLogin(admin, { name: user, password, roles: [...roles], statementTimeoutSeconds });
  await ensureOperator(admin, operatorKey);
  return { user, password, name, operatorKey };
}
