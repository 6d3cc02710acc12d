// How the time and memory of `p8 load` grow with the file. --million adds a size, and --embedded uses PGlite.
// Node lets garbage pile up on a large machine, so --heap MB limits both heaps, to show what is really held.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { callApi } from '../packages/cli/remote.ts';
import type { ServerAddress } from '../packages/cli/server-file.ts';
import { writeJson } from '../packages/values/json.ts';
import { expectCount } from './support/measure.ts';
import { freshDatabase } from './support/server.ts';

const { values: flags } = parseArgs({
  options: {
    million: { type: 'boolean' },
    embedded: { type: 'boolean' },
    format: { type: 'string' },
    heap: { type: 'string' },
  },
});
const SIZES = (process.env.RECORDS ?? '10000,100000').split(',').map(Number);
if (flags.million) SIZES.push(1_000_000);
const TASK = {
  kind: 'agent',
  name: 'Task',
  description: 'A task.',
  properties: {
    name: { type: 'string' },
    description: { type: 'string' },
    project: { type: 'string', 'x-edge': 'part_of' },
    points: { type: 'integer' },
    due: { type: 'string', format: 'date' },
  },
};

function task(n: number): object {
  const description = Array.from({ length: 12 }, (_, word) => `w${(n * 7919 + word * word * 104_729) % 20_011}`);
  return {
    name: `T${n}`,
    description: description.join(' '),
    project: `P${n % 500}`,
    points: n % 13,
    due: '2027-03-01',
  };
}

const FORMATS = {
  csv: { start: `${Object.keys(TASK.properties)}\n`, row: (n: number) => `${Object.values(task(n))}\n`, end: '' },
  jsonl: { start: '', row: (n: number) => `${writeJson(task(n))}\n`, end: '' },
  json: { start: '[', row: (n: number) => (n > 0 ? ',' : '') + writeJson(task(n)), end: ']' },
};
type Format = (typeof FORMATS)['csv'];

function* fileOf({ start, row, end }: Format, size: number): Generator<string> {
  yield start;
  for (let n = 0; n < size; n++) yield row(n);
  yield end;
}

/** Starts `p8`. `peak` resolves, in MB, when it has ended. */
function p8(args: string[], env: Record<string, string | undefined>) {
  const limits = flags.heap ? [`--max-old-space-size=${flags.heap}`, '--max-semi-space-size=8'] : [];
  const preload = ['--import', new URL('support/peak-memory.js', import.meta.url).href];
  const main = fileURLToPath(new URL('../packages/cli/main.ts', import.meta.url));
  const child = spawn(process.execPath, [...limits, ...preload, main, ...args, '--json'], { env });
  const peak = text(child.stderr).then((log) => Math.round(Number(/^peak (\d+)/m.exec(log)?.[1]) / 1024));
  const firstLine = Promise.race([once(child.stdout, 'data'), peak.then(() => ['{"error": "p8 printed nothing"}'])]);
  const reply = async <Reply>(): Promise<Reply> => {
    const printed = JSON.parse(String((await firstLine)[0]));
    if (printed.error) throw new Error(printed.error);
    return printed;
  };
  return { peak, reply, stop: () => child.kill() };
}

/** On a new server and database, so that each peak is that of one load. */
async function measure(extension: string, format: Format, size: number): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'p8-bench-'));
  const file = join(folder, `tasks.${extension}`);
  await pipeline(fileOf(format, size), createWriteStream(file));
  const database = flags.embedded ? undefined : await freshDatabase();
  const server = p8(['dev', '--port', '0', '--data', join(folder, 'data')], { DATABASE_URL: database?.url });
  try {
    const address = await server.reply<ServerAddress>();
    await callApi(address, 'POST', ['definitions'], { body: writeJson(TASK) });
    const start = performance.now();
    const cli = p8(['load', 'Task', file], { P8_URL: address.url, P8_KEY: address.key });
    await cli.reply();
    const seconds = (performance.now() - start) / 1000;

    const body = writeJson({ query: 'select count(*) from entities.task' });
    const { rows } = await callApi<{ rows: { count: number }[] }>(address, 'POST', ['query'], { body });
    expectCount('records', Number(rows[0]?.count), size);
    server.stop();
    const memory = `CLI ${await cli.peak} MB, server ${await server.peak} MB`;
    return `${seconds.toFixed(1)} s, ${Math.round(size / seconds)} records a second; ${memory}`;
  } finally {
    server.stop();
    await server.peak;
    await database?.drop();
    rmSync(folder, { recursive: true });
  }
}

for (const [extension, format] of Object.entries(FORMATS)) {
  if (flags.format && flags.format !== extension) continue;
  for (const size of SIZES) console.log(`${extension}, ${size} records: ${await measure(extension, format, size)}`);
}
