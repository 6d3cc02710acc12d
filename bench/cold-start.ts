// How long the api and runner bundles take to load, against a bundled handler that imports only `pg`.
// Run it on Lambda's Node: node bench/cold-start.ts [ROUNDS]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, bundle } from '../infra/bundle.ts';
import { median } from './support/measure.ts';

const MOST = 3;
const KINDS = ['api', 'runner'] as const;
const CLOCKS = ['wall', 'cpu'] as const;
const rounds = Number(process.argv[2] ?? 21);

/** Loading opens no connection, so nothing has to be at these addresses. */
const env = {
  AWS_EC2_METADATA_DISABLED: 'true',
  DATABASE_URL: 'postgres://login@127.0.0.1/percolate',
  P8_DATABASE_SIGN_IN: 'iam',
  P8_QUEUE_URL: 'http://127.0.0.1/queue',
  P8_CREDENTIALS_PREFIX: 'bench/',
  P8_ENCRYPTION_KEY_SECRET: 'key',
};

/** Times the import alone: Node's own start would flatter the ratio. */
const LOAD = `globalThis.awslambda = { streamifyResponse: (handler) => handler };
const started = performance.now(), usage = process.cpuUsage();
await import(process.argv[1]);
const wall = performance.now() - started, { user, system } = process.cpuUsage(usage);
console.log(wall, (user + system) / 1000);`;

const folder = mkdtempSync(join(tmpdir(), 'p8-cold-start-'));

function load(file: string): Record<(typeof CLOCKS)[number], number> {
  const args = ['--input-type=module', '--eval', LOAD, pathToFileURL(join(folder, file)).href];
  const [wall = NaN, cpu = NaN] = execFileSync(process.execPath, args, { env, encoding: 'utf8' })
    .split(' ')
    .map(Number);
  return { wall, cpu };
}

try {
  build('./bench/support/pg-handler', folder);
  console.log(`Node ${process.version}, medians of ${rounds} alternating rounds`);
  for (const kind of KINDS) {
    bundle(kind, join(folder, kind));
    const pairs = Array.from({ length: rounds }, () => ({
      pg: load('pg-handler.mjs'),
      ours: load(`${kind}/functions/${kind}.mjs`),
    }));
    for (const clock of CLOCKS) {
      const ratio = median(pairs.map(({ pg, ours }) => ours[clock] / pg[clock]));
      const time = (side: 'pg' | 'ours'): string => `${median(pairs.map((pair) => pair[side][clock])).toFixed(0)} ms`;
      console.log(`${kind}, ${clock}: ${time('ours')} against ${time('pg')}, ${ratio.toFixed(2)} times`);
      if (!(ratio <= MOST)) process.exitCode = 1;
    }
  }
} finally {
  rmSync(folder, { recursive: true });
}
