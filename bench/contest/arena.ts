// Starts contenders, each with a process and a database, and takes samples whose effects are counted.
import { Pool } from 'undici';
import { connectAdmin } from '../../packages/database/postgres.ts';
import { startChild } from '../support/child.ts';
import { expectCount } from '../support/measure.ts';
import { options } from '../support/options.ts';
import { postgresUsage } from '../support/postgres.ts';
import { freshDatabase } from '../support/server.ts';
import { type CountingService, startCountingService } from '../support/service.ts';
import type { Question, Usage } from './host.ts';
import { EFFECTS, requestFor } from './jobs.ts';
import { drive, type Load, outputOf, type Timing } from './load.ts';

const FILES = {
  Percolate: 'percolate.ts',
  'DBOS, steps': '../peers/dbos-steps.ts',
  'graphile-worker': '../peers/graphile-worker.ts',
  'No engine': '../peers/no-engine.ts',
  LangGraph: '../peers/langgraph.ts',
  Mastra: '../peers/mastra.ts',
};
export type ContenderName = keyof typeof FILES;

export const MODES = ['in process', 'over HTTP'] as const;
export type Mode = (typeof MODES)[number];

export interface Sample extends Timing {
  perSecond: number;
  /** These three are for one run. */
  cpuMs: number;
  postgresCpuMs: number;
  walKb: number;
  messagesAModelCall: number;
}

export interface Entrant {
  address: { url: string; key: string };
  query(sql: string): Promise<Record<string, string | null>[]>;
  sample(load: Load, mode: Mode): Promise<Sample>;
  age(sessions: number, turns: number): Promise<void>;
}

export interface Arena {
  service: CountingService;
  enter(name: ContenderName): Promise<Entrant>;
}

type Closers = (() => Promise<unknown>)[];

export async function withArena(work: (arena: Arena) => Promise<void>): Promise<void> {
  const service = await startCountingService();
  const closers: Closers = [service.close];
  try {
    await work({ service, enter: (name) => enter(name, service, closers) });
  } finally {
    for (const close of closers.reverse()) await close();
  }
}

async function enter(name: ContenderName, service: CountingService, closers: Closers): Promise<Entrant> {
  const database = await freshDatabase();
  closers.push(database.drop);
  const admin = await connectAdmin(database.url);
  closers.push(() => admin.close());
  const profiling = name === 'Percolate' && options.profile ? ['--cpu-prof', `--cpu-prof-dir=${options.profile}`] : [];
  const child = await startChild(new URL(FILES[name], import.meta.url), profiling);
  closers.push(child.close);
  const ask = <Answer>(question: Question): Promise<Answer> => child.ask(question);
  const address = await ask<Entrant['address']>({ open: { databaseUrl: database.url, serviceUrl: service.url } });
  const pool = new Pool(address.url);
  closers.push(() => pool.destroy());

  const headers = { authorization: `Bearer ${address.key}`, 'content-type': 'application/json' };
  const overHttp = (load: Load): Promise<Timing> =>
    drive(load, async (session) => {
      const { body } = await pool.request({ method: 'POST', headers, ...requestFor(load.job, session) });
      return outputOf((await body.json()) as object);
    });

  async function takeRows(): Promise<number> {
    const [row] = await admin.query('select count(*) from bench.effects');
    await admin.script('truncate bench.effects');
    return Number(row?.count);
  }

  return {
    address,
    query: (sql) => admin.query(sql),
    async age(sessions, turns) {
      await ask({ age: { sessions, turns } });
      await ask('usage');
      await service.takeCounts();
    },
    async sample(load, mode) {
      const [before, postgresBefore] = [await ask<Usage>('usage'), await postgresUsage(admin)];
      const timing = await (mode === 'over HTTP' ? overHttp(load) : ask<Timing>({ load }));
      const [after, postgresAfter] = [await ask<Usage>('usage'), await postgresUsage(admin)];

      const runs = timing.latencies.length;
      const expected = EFFECTS[load.job];
      const counts = { ...(await service.takeCounts()), rows: expected.rows > 0 ? await takeRows() : 0 };
      for (const effect of ['rows', 'calls', 'modelCalls'] as const) {
        expectCount(`${name}, ${load.job}, ${effect}`, counts[effect], runs * expected[effect]);
      }
      return {
        ...timing,
        perSecond: (runs * 1000) / timing.milliseconds,
        cpuMs: (after.cpuMs - before.cpuMs) / runs,
        postgresCpuMs: (postgresAfter.cpuMs - postgresBefore.cpuMs) / runs,
        walKb: (postgresAfter.walBytes - postgresBefore.walBytes) / 1024 / runs,
        messagesAModelCall: counts.messages / counts.modelCalls,
      };
    },
  };
}
