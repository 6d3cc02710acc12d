import { randomBytes } from 'node:crypto';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, inject } from 'vitest';
import { connectAdmin } from '../../packages/database/postgres.ts';
import { urlWith } from './urls.ts';

const serverUrl = process.env.TEST_DATABASE_URL;

export const onPostgres = Boolean(serverUrl);

export function describeOnPostgres(name, body) {
  describe.runIf(onPostgres)(`${name} (needs real Postgres)`, body);
}

/** A fresh, migrated database: `{url}` on real Postgres, `{dataDir}` on PGlite. */
export async function testDatabase() {
  const { folder, prefix } = inject('testRun');
  const name = `${prefix}_${randomBytes(4).toString('hex')}`;
  if (!serverUrl) {
    await cp(join(folder, 'template'), join(folder, name), { recursive: true });
    return { dataDir: join(folder, name) };
  }
  const superuser = await connectAdmin(serverUrl);
  await superuser.script(`create database ${name} template ${prefix}`).finally(() => superuser.close());
  return { url: urlWith(serverUrl, { database: name }) };
}
