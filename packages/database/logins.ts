import pg from 'pg';
import type { AdminConnection } from './database.ts';
import { inTransaction } from './migrator.ts';

export type ServerRole = 'p8_api' | 'p8_runner' | 'p8_relay' | 'p8_tick' | 'p8_dead_letter';

export const DEFAULT_STATEMENT_TIMEOUT_SECONDS = 30;

export interface Login {
  name: string;
  /** Without one, the role cannot sign in with a password. */
  password?: string;
  roles: ServerRole[];
  /** The time limit of an in-database step. It stands on the role, since a function cannot set one. */
  statementTimeoutSeconds?: number;
}

/** Makes or updates a login that owns nothing and is subject to row-level security. */
export async function ensureLogin(admin: AdminConnection, login: Login): Promise<void> {
  const { password, roles, statementTimeoutSeconds = DEFAULT_STATEMENT_TIMEOUT_SECONDS } = login;
  const name = pg.escapeIdentifier(login.name);
  await inTransaction(admin, async () => {
    const existing = await admin.query('select 1 from pg_roles where rolname = $1', [login.name]);
    await admin.script(`
      ${existing.length ? 'alter' : 'create'} role ${name} login password ${password ? pg.escapeLiteral(password) : 'null'};
      grant ${roles.join(', ')} to ${name};
      alter role ${name} set statement_timeout = ${Math.ceil(statementTimeoutSeconds * 1000)};
      alter role ${name} set default_transaction_isolation = 'read committed';
      alter role ${name} set timezone = 'UTC';
      alter role ${name} set jit = off`);
  });
}
