import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../values/errors.ts';
import type { AdminConnection } from './database.ts';
import { sqlState } from './errors.ts';

interface Script {
  name: string;
  sql: string;
}

/** Migrations only go forward, so this version leaves the database as it is. */
export class NewerDatabase extends Error {}

const ROUTINES = 'routines';
/** DDL that waits for a lock blocks everyone behind it, so it gives up soon and the whole migration is tried again. */
const LOCK_TIMEOUT = '2s';
const LOCK_ATTEMPTS = 30;
const LOCK_FAILURES = ['55P03', '40P01'];

/** Brings the database up to date in one transaction, and returns the names of what it applied. */
export async function migrate(
  admin: AdminConnection,
  { directory = fileURLToPath(new URL('../../migrations', import.meta.url)) }: { directory?: string } = {},
): Promise<string[]> {
  const scripts = await readScripts(directory);
  for (let attempt = 1; ; attempt++) {
    try {
      return await inTransaction(admin, () => applyPending(admin, scripts));
    } catch (error) {
      if (attempt === LOCK_ATTEMPTS || !LOCK_FAILURES.includes(sqlState(error) ?? '')) throw error;
      await sleep(Math.random() * 1000);
    }
  }
}

export function asOwner<Result>(admin: AdminConnection, work: () => Promise<Result>): Promise<Result> {
  return inTransaction(admin, async () => {
    await admin.script('set local role p8_owner');
    return work();
  });
}

/** One at a time in each database, so that servers that start together do not trip over each other. */
export async function inTransaction<Result>(admin: AdminConnection, work: () => Promise<Result>): Promise<Result> {
  await admin.script(`begin; select pg_advisory_xact_lock(hashtext('p8 migrator'))`);
  try {
    const result = await work();
    await admin.script('commit');
    return result;
  } catch (error) {
    await admin.script('rollback');
    throw error;
  }
}

async function readScripts(directory: string): Promise<Script[]> {
  const paths = (await readdir(directory, { recursive: true })).filter((path) => path.endsWith('.sql'));
  const names = paths.map((path) => path.replaceAll('\\', '/')).sort();
  return Promise.all(names.map(async (name) => ({ name, sql: await readFile(join(directory, name), 'utf8') })));
}

async function applyPending(admin: AdminConnection, scripts: Script[]): Promise<string[]> {
  const matching = (pattern: RegExp): Script[] => scripts.filter(({ name }) => pattern.test(name));
  await admin.script(`set local lock_timeout = '${LOCK_TIMEOUT}'; set local statement_timeout = 0`);
  await run(admin, matching(/^bootstrap/));

  const rows = await admin.query('select name, checksum from p8_core.migrations');
  const recorded = new Map(rows.map(({ name, checksum }) => [name, checksum]));
  const tables = matching(/^\d/);
  checkHistory(recorded, tables);

  const units = [
    ...tables.map((script) => ({ name: script.name, scripts: [script] })),
    { name: ROUTINES, scripts: matching(/^routines\//) },
  ];
  const pending = units.filter((unit) => recorded.get(unit.name) !== checksumOf(unit.scripts));
  for (const unit of pending) {
    await run(admin, unit.scripts);
    await admin.query(
      'insert into p8_core.migrations values ($1, $2) on conflict (name) do update set checksum = excluded.checksum',
      [unit.name, checksumOf(unit.scripts)],
    );
  }
  return pending.map(({ name }) => name);
}

function checkHistory(recorded: Map<unknown, unknown>, tables: Script[]): void {
  const changed = tables.find(
    (script) => recorded.has(script.name) && recorded.get(script.name) !== checksumOf([script]),
  );
  if (changed) {
    throw new Error(
      `this database was migrated by another version of the product: its ${changed.name} is not this one's`,
    );
  }
  const later = [...recorded.keys()].find(
    (name) => name !== ROUTINES && !tables.some((script) => script.name === name),
  );
  if (later) throw new NewerDatabase(`this database has the migration ${later}, from a later version of the product`);
}

async function run(admin: AdminConnection, scripts: Script[]): Promise<void> {
  for (const { name, sql } of scripts) {
    try {
      await admin.script(sql);
    } catch (error) {
      throw Object.assign(new Error(`${name}: ${messageOf(error)}`, { cause: error }), { code: sqlState(error) });
    }
  }
}

/** Git may check the files out with either line ending. */
function checksumOf(scripts: Script[]): string {
  return createHash('sha256')
    .update(scripts.map(({ sql }) => sql.replaceAll('\r\n', '\n')).join('\n'))
    .digest('hex');
}
