import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { urlWith } from './urls.ts';

/** A connection as a new database login that is tied to this user. Its `url` is for psql. */
export async function linkedLogin(server, tenant, user) {
  const name = `login_${randomBytes(6).toString('hex')}`;
  await server.admin(`create role ${name} login password '${name}'`);
  await server.admin('select p8.link_login($1, $2, $3)', [name, tenant, user]);
  const url = urlWith(server.databaseUrl, { user: name, password: name });
  const client = new pg.Client(url);
  await client.connect();
  return Object.assign(client, { url, name });
}
