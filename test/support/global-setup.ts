import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { migrate } from '../../packages/database/migrator.ts';
import { openLocalDatabase } from '../../packages/database/open.ts';
import { connectAdmin } from '../../packages/database/postgres.ts';
import { urlWith } from './urls.ts';

// Migrates one template database, which each test server copies.
export default async function setup(project) {
  const folder = await mkdtemp(join(tmpdir(), 'p8-test-'));
  const prefix = `p8_test_${randomBytes(4).toString('hex')}`;
  const url = process.env.TEST_DATABASE_URL;
  project.provide('testRun', { folder, prefix });

  if (url) {
    await migrateAsNonSuperuser(url, prefix).catch(async (error) => {
      await dropDatabases(url, prefix);
      throw error;
    });
  } else {
    console.log('On PGlite: tests that need real Postgres are left out. Set TEST_DATABASE_URL to run them.');
    await (await openLocalDatabase({ dataDir: join(folder, 'template') })).database.close();
  }

  return async () => {
    await rm(folder, { recursive: true, force: true });
    if (url) await dropDatabases(url, prefix);
  };
}

// As on Aurora, where the master user has CREATEROLE and may install extensions, but is no superuser.
async function migrateAsNonSuperuser(url, name) {
  const superuser = await connectAdmin(url);
  await superuser.script(`create role ${name} login createrole password '${name}'`);
  await superuser.script(`create database ${name} owner ${name}`);
  const groups = await superuser.query(`select rolname from pg_roles where rolname like 'p8\\_%' and not rolcanlogin`);
  for (const { rolname } of groups) {
    await superuser.script(`grant ${rolname} to ${name} with admin true, inherit false, set false`);
  }
  await superuser.close();

  const installer = await connectAdmin(urlWith(url, { database: name }));
  await installer.script(`create schema extensions authorization ${name}; create extension vector schema extensions`);
  await installer.close();

  const migrator = await connectAdmin(urlWith(url, { database: name, user: name, password: name }));
  await migrate(migrator).finally(() => migrator.close());
}

async function dropDatabases(url, prefix) {
  const superuser = await connectAdmin(url);
  for (const { datname } of await superuser.query('select datname from pg_database where starts_with(datname, $1)', [
    prefix,
  ])) {
    await superuser.script(`drop database ${datname} with (force)`);
  }
  await superuser.close();
}
