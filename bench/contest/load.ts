import { randomUUID } from 'node:crypto';
import { type Job, OUTPUTS, range } from './jobs.ts';

export interface Load {
  job: Job;
  /** Runs at once. */
  width: number;
  /** No run starts after this long, or after `most` have. Each lane makes one at least. */
  seconds: number;
  most?: number;
  /** Each lane keeps to its long session, in place of a new one for each turn. */
  aged?: boolean;
}

export interface Timing {
  milliseconds: number;
  /** Of each run. */
  latencies: number[];
}

export const agedSession = (lane: number): string => `aged-${lane}`;

export async function drive(load: Load, run: (session: string) => Promise<unknown>): Promise<Timing> {
  const { job, width, seconds, most = Infinity, aged } = load;
  const latencies: number[] = [];
  const start = performance.now();
  let started = 0;
  const lane = async (n: number): Promise<void> => {
    do {
      started++;
      const before = performance.now();
      const output = await run(aged ? agedSession(n) : `new-${randomUUID()}`);
      latencies.push(performance.now() - before);
      if (job in OUTPUTS && output !== OUTPUTS[job]) throw new Error(`${job} gave ${JSON.stringify(output)}`);
    } while (started < most && performance.now() - start < seconds * 1000);
  };
  await Promise.all(range(width).map(lane));
  return { milliseconds: performance.now() - start, latencies };
}

export function outputOf(run: { status?: unknown; output?: unknown; error?: unknown }): unknown {
  if (run.status !== 'succeeded') throw new Error(`a run did not succeed: ${JSON.stringify(run).slice(0, 500)}`);
  return run.output;
}
