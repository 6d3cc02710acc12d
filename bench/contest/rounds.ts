import { median } from '../support/measure.ts';
import { options } from '../support/options.ts';
import type { Row } from '../support/report.ts';
import type { Entrant, Mode, Sample } from './arena.ts';
import type { Load } from './load.ts';

export interface Side {
  label: string;
  entrant: Entrant;
  load: Omit<Load, 'seconds'>;
}

export interface Result {
  label: string;
  /** One for each round. */
  samples: Sample[];
}

/** Warms each side up, then samples them in turn, in the opposite order every other round. */
export async function alternate(sides: Side[], mode: Mode): Promise<Result[]> {
  const { seconds, rounds, quick } = options;
  const results = sides.map((side) => ({ ...side, samples: [] as Sample[] }));
  if (!quick) for (const { entrant, load } of sides) await entrant.sample({ ...load, seconds }, mode);
  for (let round = 0; round < rounds; round++) {
    for (const { entrant, load, samples } of round % 2 ? results.toReversed() : results) {
      // Pools close connections while the others have their turn. One run in each lane opens them again.
      if (load.width > 1) await entrant.sample({ ...load, seconds: 0 }, mode);
      samples.push(await entrant.sample({ ...load, seconds }, mode));
    }
  }
  return results;
}

export const typical = ({ samples }: Result, read: (sample: Sample) => number): number => median(samples.map(read));

/** How many times better `ours` is: the median of the rounds' ratios. */
export function advantage(ours: Result, theirs: Result): { speed: number; cpu: number } {
  const ratio = (read: (sample: Sample) => number): number =>
    median(ours.samples.map((sample, round) => read(sample) / read(theirs.samples[round] as Sample)));
  return { speed: ratio(({ perSecond }) => perSecond), cpu: ratio((run) => 1 / (run.cpuMs + run.postgresCpuMs)) };
}

export function figuresOf(result: Result): Row {
  return {
    'Runs a second': typical(result, ({ perSecond }) => perSecond),
    'p50, ms': typical(result, ({ latencies }) => median(latencies)),
    'Own CPU a run, ms': typical(result, ({ cpuMs }) => cpuMs),
    'Postgres CPU a run, ms': typical(result, ({ postgresCpuMs }) => postgresCpuMs),
    'WAL a run, KB': typical(result, ({ walKb }) => walKb),
  };
}
