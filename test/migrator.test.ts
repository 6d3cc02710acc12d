import { appendFile, cp, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { EmbeddedPostgres } from '../packages/database/embedded.ts';
import { migrate, NewerDatabase } from '../packages/database/migrator.ts';
import { connectAdmin } from '../packages/database/postgres.ts';
import { testDatabase } from './support/database.ts';

let admin;
let embedded;
let directory;

beforeAll(async () => {
  const { url, dataDir } = await testDatabase();
  embedded = dataDir && new EmbeddedPostgres(join(dataDir, 'postgres'));
  admin = url ? await connectAdmin(url) : embedded.admin();
  directory = await mkdtemp(join(tmpdir(), 'p8-migrations-'));
  await cp(new URL('../migrations', import.meta.url), directory, { recursive: true });
});
afterAll(async () => {
  await (embedded ?? admin).close();
  await rm(directory, { recursive: true });
});

const exists = async (routine) => (await admin.query('select to_regproc($1) as oid', [routine]))[0].oid !== null;

test('an up-to-date database is left alone', async () => {
  expect(await migrate(admin, { directory })).toEqual([]);
});

test('routines are applied again when one changes, and one that has gone is dropped', async () => {
  const file = join(directory, 'routines/60-extra.sql');
  await writeFile(file, 'create or replace function p8_core.extra() returns int return 1;');
  expect(await migrate(admin, { directory })).toEqual(['routines']);
  expect(await exists('p8_core.extra')).toBe(true);

  await rm(file);
  expect(await migrate(admin, { directory })).toEqual(['routines']);
  expect(await exists('p8_core.extra')).toBe(false);
});

test('a migration that fails names its file and changes nothing', async () => {
  const file = join(directory, '900_broken.sql');
  await writeFile(file, 'create table p8_core.half (); select 1 / 0;');
  await expect(migrate(admin, { directory })).rejects.toThrow('900_broken.sql: division by zero');
  expect(await admin.query(`select 1 from pg_class where relname = 'half'`)).toEqual([]);
  await rm(file);
});

test('a database from a later version is left as it is', async () => {
  await admin.script(`insert into p8_core.migrations values ('800_later.sql', '')`);
  await expect(migrate(admin, { directory })).rejects.toBeInstanceOf(NewerDatabase);
});

test("a database from another version's migrations is refused", async () => {
  await appendFile(join(directory, '001_identity.sql'), 'select 1;');
  await expect(migrate(admin, { directory })).rejects.toThrow('another version');
});
