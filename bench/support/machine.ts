import { readFileSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, machine, totalmem, type } from 'node:os';
import { connectAdmin } from '../../packages/database/postgres.ts';
import { options } from './options.ts';
import { figure, printTable } from './report.ts';
import { postgresUrl } from './server.ts';

const CONNECTIONS_WITH_PEERS = 200;
const DURABILITY = ['fsync', 'synchronous_commit', 'full_page_writes'];
const SETTINGS = ['server_version', ...DURABILITY, 'wal_compression', 'shared_buffers', 'max_connections'];

function versionsIn(folder: URL): string {
  const { packages } = JSON.parse(readFileSync(new URL('package-lock.json', folder), 'utf8'));
  const names = Object.keys(packages[''].dependencies);
  return names.map((name) => `${name} ${packages[`node_modules/${name}`].version}`).join(', ');
}

/** Refuses a Postgres server whose commits are not durable. */
export async function printMachine(peers?: URL): Promise<void> {
  const admin = await connectAdmin(postgresUrl());
  const columns = SETTINGS.map((name) => `current_setting('${name}') as ${name}`);
  const [settings = {}] = await admin.query(`select ${columns}`).finally(() => admin.close());
  const off = DURABILITY.filter((name) => settings[name] === 'off');
  if (off.length > 0) throw new Error(`the benchmark needs default durability; turn on ${off.join(', ')}`);
  if (peers && !options.quick && Number(settings.max_connections) < CONNECTIONS_WITH_PEERS) {
    throw new Error(`the contenders' pools together need max_connections of ${CONNECTIONS_WITH_PEERS} or more`);
  }

  const facts = {
    Hardware: `${availableParallelism()} cores of ${cpus()[0]?.model}, ${figure(totalmem() / 2 ** 30)} GB`,
    System: `${type()} ${machine()}, with a load of ${figure(loadavg()[0] ?? Number.NaN)} at the start`,
    Node: process.version,
    Postgres: SETTINGS.map((name) => `${name} ${settings[name]}`).join(', '),
    ...(peers && { Peers: versionsIn(peers) }),
    Samples: `${options.rounds} of ${options.seconds} s${options.quick ? ', at sizes too small to judge by' : ''}`,
  };
  console.log('# Benchmark\n');
  printTable(Object.entries(facts).map(([What, Value]) => ({ What, Value })));
}
