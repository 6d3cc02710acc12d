// A step is a job that adds the next. Adds that come together share one `addJobs`.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type AddJobsJobSpec, Logger, makeWorkerUtils, run, type Task } from 'graphile-worker';
import { host } from '../contest/host.ts';
import { CALLS_AT_ONCE, FAN_OUT, HTTP_STEPS, range, SQL_STEPS } from '../contest/jobs.ts';
import { openEffects, post } from './effects.ts';

/** From worker.graphile.org/docs/performance, with its 24 jobs at once raised so that no run waits for a worker. */
const SETTINGS = {
  concurrentJobs: CALLS_AT_ONCE,
  maxPoolSize: 25,
  localQueue: { size: 500 },
  completeJobBatchDelay: 0,
  failJobBatchDelay: 0,
};

type Step = { id: number; n: number };

host(async ({ databaseUrl, serviceUrl }) => {
  const runs = new Map<number, { done: number; end(done: number): void }>();
  let serial = 0;
  let batch: { jobs: AddJobsJobSpec[]; added: Promise<unknown> } | undefined;

  function add(identifier: string, payload: Step): Promise<unknown> {
    batch ??= {
      jobs: [],
      added: nextTurn().then(() => {
        const jobs = batch?.jobs ?? [];
        batch = undefined;
        return utils.addJobs(jobs);
      }),
    };
    batch.jobs.push({ identifier, payload });
    return batch.added;
  }

  function task(length: number, effect: (n: number) => Promise<unknown>, next?: string): Task {
    return async (payload) => {
      const { id, n } = payload as Step;
      await effect(n);
      const state = runs.get(id);
      if (state && ++state.done === length) state.end(state.done);
      else if (next) await add(next, { id, n: n + 1 });
    };
  }

  async function start(identifier: string, width: number): Promise<number> {
    const id = serial++;
    const ended = new Promise<number>((end) => runs.set(id, { done: 0, end }));
    await Promise.all(range(width).map((n) => add(identifier, { id, n })));
    return ended.finally(() => runs.delete(id));
  }

  const call = (n: number): Promise<unknown> => post(serviceUrl, n);
  const utils = await makeWorkerUtils({ connectionString: databaseUrl });
  await run({
    preset: { worker: { connectionString: databaseUrl, ...SETTINGS } },
    logger: new Logger(() => (level, message) => level === 'error' && console.error(message)),
    noHandleSignals: true,
    taskList: {
      insert: task(SQL_STEPS, await openEffects(databaseUrl), 'insert'),
      call: task(HTTP_STEPS, call, 'call'),
      child: task(FAN_OUT, call),
    },
  });
  return {
    jobs: {
      'sql-chain': () => start('insert', 1),
      'http-chain': () => start('call', 1),
      'http-fan-out': () => start('child', FAN_OUT),
    },
  };
});
