// A runner's memory under unbroken load, bundled and in a process of its own, as on Lambda.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { openLocalDatabase } from '../packages/database/open.ts';
import { writeJson } from '../packages/values/json.ts';
import { chain, definitions, shareEffectsTable } from './contest/definitions.ts';
import { EFFECTS, INPUT, QUESTION, range } from './contest/jobs.ts';
import { type Child, startChild } from './support/child.ts';
import { startLambdas } from './support/lambdas.ts';
import { expectCount, median, until } from './support/measure.ts';
import { bundleToOneFile } from './support/one-file.ts';
import { options } from './support/options.ts';
import { figure, printTable, verdict } from './support/report.ts';
import type { Memory, RunnerQuestion } from './support/runner-process.ts';
import { freshDatabase } from './support/server.ts';
import { startCountingService } from './support/service.ts';

const PERIODS = options.quick ? 3 : 12;
const MOST_MB = 300;
/** What counts as flat. */
const MOST_GROWTH = 1.1;
/** What Lambda's runtime starts Node with, for the runner's 1,024 MB. */
const NODE_FLAGS = ['--max-semi-space-size=51', '--max-old-space-size=922'];
/** How many runs of each workflow one wave starts. */
const WAVE = { 'http-chain': 50, 'http-fan-out': 1, turn: 30 };
const TURN = chain('turn', 2, (n) =>
  n === 0 ? { agent: 'Clerk', input: QUESTION } : { workflow: 'sql-chain', input: INPUT },
);

interface Period {
  runs: number;
  samples: Memory[];
}

async function startRunner(folder: string): Promise<Child> {
  const outfile = join(folder, 'runner.mjs');
  await bundleToOneFile(new URL('support/runner-process.ts', import.meta.url), outfile, { minify: true });
  return startChild(pathToFileURL(outfile), NODE_FLAGS);
}

async function load(databaseUrl: string, runner: Child): Promise<Period[]> {
  const ask = <Answer>(question: RunnerQuestion): Promise<Answer> => runner.ask(question);
  const local = await openLocalDatabase({ url: databaseUrl });
  const service = await startCountingService();
  const lambdas = await startLambdas(local.database.driver, local.operatorKey);
  const jobs = Object.entries(WAVE).flatMap(([job, runs]) => range(runs).map(() => job as keyof typeof WAVE));

  async function wave(): Promise<Memory> {
    await Promise.all(jobs.map((job) => lambdas.post(`/v1/workflows/${job}/runs`, writeJson({ input: INPUT }))));
    // A message may have been sent with a delay.
    await until('the runs to end', async () => {
      await lambdas.drain(ask);
      return (await local.admin('select from p8_core.open_steps limit 1')).length === 0;
    });
    lambdas.uses.length = 0;
    const counts = await service.takeCounts();
    for (const effect of ['calls', 'modelCalls'] as const) {
      expectCount(
        effect,
        counts[effect],
        jobs.reduce((sum, job) => sum + EFFECTS[job][effect], 0),
      );
    }
    return ask('memory');
  }

  try {
    await shareEffectsTable(local);
    await lambdas.post('/v1/definitions', writeJson([...definitions(service.url), TURN]));
    await ask({ open: { databaseUrl, ...lambdas.queue } });
    const periods: Period[] = [];
    for (const _ of range(PERIODS)) {
      const samples: Memory[] = [];
      const end = performance.now() + (options.soakSeconds * 1000) / PERIODS;
      while (performance.now() < end) samples.push(await wave());
      periods.push({ runs: samples.length * jobs.length, samples });
    }
    const [left] = await local.admin(`select count(*) from p8_core.runs where status <> 'succeeded'`);
    expectCount('runs that did not succeed', Number(left?.count), 0);
    return periods;
  } finally {
    await Promise.all([runner.close(), lambdas.close(), service.close()]);
    await local.database.close();
  }
}

function report(periods: Period[]): void {
  const megabytes = (some: Period[], kind: keyof Memory): number[] =>
    some.flatMap(({ samples }) => samples.map((memory) => memory[kind] / 2 ** 20));
  printTable(
    periods.map((period) => ({
      Runs: period.runs,
      'Resident, most, MB': Math.max(...megabytes([period], 'rss')),
      'Heap, least, MB': Math.min(...megabytes([period], 'heapUsed')),
    })),
  );
  const third = PERIODS / 3;
  const growth =
    median(megabytes(periods.slice(-third), 'rss')) / median(megabytes(periods.slice(third, -third), 'rss'));
  const peak = Math.max(...megabytes(periods, 'peak'));
  printTable([
    {
      Measure: 'Peak resident',
      Result: `${figure(peak)} MB`,
      'Must reach': `under ${MOST_MB} MB`,
      Reached: verdict(peak < MOST_MB),
    },
    {
      Measure: 'Last third against the middle',
      Result: `${figure(growth)}×`,
      'Must reach': `${MOST_GROWTH}× at most`,
      Reached: verdict(growth <= MOST_GROWTH),
    },
  ]);
}

export async function soak(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'p8-bench-'));
  const { url, drop } = await freshDatabase();
  try {
    report(await load(url, await startRunner(folder)));
  } finally {
    rmSync(folder, { recursive: true });
    await drop();
  }
}
