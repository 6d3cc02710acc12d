// Stands in for Aurora: a new Postgres server that takes only TLS and passwords, and whose master user is no superuser.
import { execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, chownSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import pg from 'pg';

const run = promisify(execFile);
/** Postgres refuses to run as root. */
const ACCOUNT = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

/** The files of a new key and its self-signed certificate for loopback. */
export async function makeCertificate(folder, name, account = {}) {
  const [key, cert] = ['key', 'crt'].map((extension) => join(folder, `${name}.${extension}`));
  const request = `req -x509 -nodes -days 1 -newkey rsa:2048 -subj /CN=${name}`.split(' ');
  const names = ['-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1'];
  await run('openssl', [...request, ...names, '-keyout', key, '-out', cert], { cwd: folder, ...account });
  return { key, cert };
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

export async function startAurora({ folder, port, database, master, onInvoke }) {
  const home = join(folder, 'aurora');
  mkdirSync(home);
  chmodSync(folder, 0o711);
  if (ACCOUNT.uid) chownSync(home, ACCOUNT.uid, ACCOUNT.gid);
  const options = { cwd: home, ...ACCOUNT };
  const program = (name) => join(process.env.TEST_POSTGRES_BIN, name);
  const superuser = { username: 'rdsadmin', password: randomUUID() };
  writeFileSync(join(home, 'password'), superuser.password);
  const creation = '-D data -U rdsadmin --pwfile password -E UTF8 --locale C.UTF-8 --no-sync';
  await run(program('initdb'), creation.split(' '), options);
  writeFileSync(join(home, 'data/pg_hba.conf'), 'hostssl all all 127.0.0.1/32 scram-sha-256');

  const { key, cert } = await makeCertificate(home, 'cluster', ACCOUNT);
  const tls = { ssl: 'on', ssl_key_file: key, ssl_cert_file: cert };
  const settings = { ...tls, port, listen_addresses: '127.0.0.1', unix_socket_directories: '', fsync: 'off' };
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const server = spawn(program('postgres'), ['-D', 'data', ...flags], {
    ...options,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(server, 'exit');
  await new Promise((resolve, reject) => {
    let lastLine;
    exited.then(() => reject(new Error(`Postgres ended: ${lastLine}`)));
    createInterface(server.stderr).on('line', (line) => {
      lastLine = line;
      if (line.includes('ready to accept connections')) resolve();
      const call = /LOG: +aws_lambda\.invoke (.*)/.exec(line);
      if (call) onInvoke(JSON.parse(call[1]));
    });
  });

  const urlOf = ({ username, password }, name = database) =>
    `postgres://${username}:${password}@127.0.0.1:${port}/${name}?sslmode=verify-full&sslrootcert=${cert}`;
  async function asSuperuser(name, ...scripts) {
    const client = new pg.Client(urlOf(superuser, name));
    await client.connect();
    for (const script of scripts) await client.query(script);
    await client.end();
  }

  const { username, password } = master;
  await asSuperuser(
    'postgres',
    `create role ${username} login createrole createdb password '${password}'`,
    `create database ${database} owner ${username}`,
  );
  // Aurora lets the master user install these, and plain Postgres does not.
  await asSuperuser(
    database,
    `create schema extensions authorization ${username}; create extension vector schema extensions`,
    readFileSync(new URL('aws-lambda.sql', import.meta.url), 'utf8'),
    `grant usage on schema aws_lambda, aws_commons to ${username} with grant option`,
    `grant execute on all functions in schema aws_lambda to ${username} with grant option`,
  );
  return { cert, urlOf, close: () => server.kill('SIGQUIT') && exited };
}
