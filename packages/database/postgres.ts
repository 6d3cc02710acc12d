import pg from 'pg';
import { logError } from '../values/log.ts';
import type { AdminConnection, Driver, Row } from './database.ts';
import { listen } from './listener.ts';

/** Twelve may be busy with users' SQL, which leaves eight for reads, results and heartbeats. */
const POOL_SIZE = 20;

/** A new connection compiles and plans every routine again, which takes tens of milliseconds. */
const IDLE_MS = 10 * 60_000;

const AS_TEXT: pg.CustomTypesConfig = { getTypeParser: () => (text: string) => text };

const statementNames = new Map<string, string>();

/** The product sends a fixed set of statements, so each connection parses and plans each of them once. */
function statementName(sql: string): string {
  return statementNames.getOrInsertComputed(sql, () => `p8_${statementNames.size}`);
}

export function postgresDriver(config: pg.PoolConfig): Driver {
  const pool = new pg.Pool({
    max: POOL_SIZE,
    idleTimeoutMillis: IDLE_MS,
    connectionTimeoutMillis: 30_000,
    keepAlive: true,
    ...config,
    types: AS_TEXT,
  });
  // Without listeners, a connection that the server drops would end the process. A query on it still rejects.
  pool.on('error', (error) => logError('idle database connection lost', error));
  pool.on('connect', (client) => client.on('error', () => {}));
  return {
    cancelsStatements: true,
    async query(sql, parameters) {
      const client = await pool.connect();
      let broken = false;
      try {
        return (await client.query<Row>({ name: statementName(sql), text: sql, values: parameters })).rows;
      } catch (error) {
        // pool.query would close the connection after any error, a refusal included.
        broken = (error as pg.DatabaseError).severity !== 'ERROR';
        throw error;
      } finally {
        client.release(broken);
      }
    },
    listen: (channel, heard, signal) => listen(config, channel, heard, signal),
    close: () => pool.end(),
  };
}

export async function connectAdmin(target: string | pg.ClientConfig): Promise<AdminConnection> {
  const config = typeof target === 'string' ? { connectionString: target } : target;
  const client = new pg.Client({ connectionTimeoutMillis: 30_000, ...config, types: AS_TEXT });
  client.on('error', (error) => logError('admin connection lost', error));
  await client.connect();
  return {
    query: async (sql, parameters) => (await client.query<Row>(sql, parameters)).rows,
    script: async (sql) => void (await client.query(sql)),
    close: () => client.end(),
  };
}
