// Memory under unbroken load. The process holds the routes as well as the runner.
import { type Sample, withArena } from './contest/arena.ts';
import { range } from './contest/jobs.ts';
import { WORKLOADS } from './contest/workloads.ts';
import { median } from './support/measure.ts';
import { options } from './support/options.ts';
import { figure, printTable, verdict } from './support/report.ts';

const PERIODS = options.quick ? 3 : 12;
const MOST_MB = 300;
/** What counts as flat. */
const MOST_GROWTH = 1.1;

const megabytes = (samples: Sample[], kind: 'rss' | 'heapUsed' | 'peak'): number[] =>
  samples.map(({ memory }) => memory[kind] / 2 ** 20);

export function soak(): Promise<void> {
  return withArena(async ({ enter }) => {
    const percolate = await enter('Percolate');
    const loads = Object.values(WORKLOADS).map(({ load }) => load);
    const seconds = options.soakSeconds / PERIODS / loads.length;
    const start = performance.now();
    const periods: { elapsed: number; samples: Sample[] }[] = [];
    for (const _ of range(PERIODS)) {
      const samples: Sample[] = [];
      for (const load of loads) samples.push(await percolate.sample({ ...load, seconds }, 'over HTTP'));
      periods.push({ elapsed: (performance.now() - start) / 1000, samples });
    }
    printTable(
      periods.map(({ elapsed, samples }) => ({
        Seconds: elapsed,
        Runs: samples.reduce((runs, { latencies }) => runs + latencies.length, 0),
        'Resident, most, MB': Math.max(...megabytes(samples, 'rss')),
        'Heap, least, MB': Math.min(...megabytes(samples, 'heapUsed')),
      })),
    );

    const resident = periods.flatMap(({ samples }) => megabytes(samples, 'rss'));
    const third = resident.length / 3;
    const growth = median(resident.slice(-third)) / median(resident.slice(third, -third));
    const most = Math.max(...periods.flatMap(({ samples }) => megabytes(samples, 'peak')));
    printTable([
      {
        Measure: 'Most resident',
        Result: `${figure(most)} MB`,
        'Must reach': `under ${MOST_MB} MB`,
        Reached: verdict(most < MOST_MB),
      },
      {
        Measure: 'Last third against the middle',
        Result: `${figure(growth)}×`,
        'Must reach': `${MOST_GROWTH}× at most`,
        Reached: verdict(growth <= MOST_GROWTH),
      },
    ]);
  });
}
