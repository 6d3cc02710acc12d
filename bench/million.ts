// Throughput with a long history in the tables, against a new database. The history is made by real runs.
import { MODES, withArena } from './contest/arena.ts';
import { SQL_STEPS } from './contest/jobs.ts';
import { advantage, alternate, type Result, typical } from './contest/rounds.ts';
import { WORKLOADS } from './contest/workloads.ts';
import { options } from './support/options.ts';
import { figure, printTable, type Row, verdict } from './support/report.ts';

const STEPS = options.quick ? 1000 : 1_000_000;
const LEAST_SHARE = 0.8;
const [MODE] = MODES;

export function million(): Promise<void> {
  return withArena(async ({ enter }) => {
    const full = await enter('Percolate');
    await full.sample({ ...WORKLOADS['sql-chain'].load, seconds: 3600, most: STEPS / SQL_STEPS }, MODE);
    await full.query('vacuum analyze');
    const [history] = await full.query('select count(*) from p8_core.step_results');
    if (!(Number(history?.count) >= STEPS)) throw new Error(`only ${history?.count} steps were kept`);
    console.log(`${history?.count} finished steps, against only those that the measuring itself leaves.\n`);

    const empty = await enter('Percolate');
    const rows: Row[] = [];
    for (const name of ['sql-chain', 'http-chain', 'turn'] as const) {
      const sides = Object.entries({ full, empty }).map(([label, entrant]) => ({ label, entrant, ...WORKLOADS[name] }));
      const [long, none] = (await alternate(sides, MODE)) as [Result, Result];
      const { speed, cpu } = advantage(long, none);
      rows.push({
        Workload: name,
        'Runs a second, with history': typical(long, ({ perSecond }) => perSecond),
        Without: typical(none, ({ perSecond }) => perSecond),
        Ratio: `${figure(speed)}× (${figure(cpu)}× by CPU)`,
        'Must reach': `${LEAST_SHARE}×`,
        Reached: verdict(speed >= LEAST_SHARE),
      });
    }
    printTable(rows);
  });
}
