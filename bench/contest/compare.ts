// One workload, for this product and its peers.
import { options } from '../support/options.ts';
import { figure, printTable, type Row, verdict } from '../support/report.ts';
import { type Arena, MODES, withArena } from './arena.ts';
import { advantage, alternate, figuresOf, type Result, type Side, typical } from './rounds.ts';
import type { Workload } from './workloads.ts';

const AGE = options.quick ? 10 : 200;
const FRESH = 'Percolate, first turn';
const MOST_SLOWDOWN = 1.5;
const WAL_KB = { must: 15, goal: 8 };

async function sidesOf({ load: usual, peers }: Workload, arena: Arena): Promise<Side[]> {
  const load = { ...usual, width: options.quick ? Math.min(usual.width, 2) : usual.width };
  const sides: Side[] = [];
  for (const label of ['Percolate' as const, ...(options.alone ? [] : peers)]) {
    const entrant = await arena.enter(label);
    sides.push({ label, entrant, load });
    if (!load.aged) continue;
    await entrant.age(load.width, AGE);
    await entrant.query('analyze');
    if (label === 'Percolate') sides.push({ label: FRESH, entrant, load: { ...load, aged: false } });
  }
  return sides;
}

function targetsOf({ target, load }: Workload, ours: Result, others: Result[]): Row[] {
  const rows: Row[] = [];
  const add = (Measure: string, Result: string, must: string, Goal: string, holds: boolean): unknown =>
    rows.push({ Measure, Result, 'Must reach': must, Goal, Reached: verdict(holds) });

  const [closest] = others
    .filter(({ label }) => label.startsWith(target.against))
    .map((peer) => ({ label: peer.label, ...advantage(ours, peer) }))
    .toSorted((a, b) => a.speed - b.speed);
  if (closest) {
    const { label, speed, cpu } = closest;
    const result = `${figure(speed)}× (${figure(cpu)}× by CPU)`;
    add(`Speed against ${label}`, result, `${target.must}×`, `${target.goal}×`, speed >= target.must);
  }
  const fresh = others.find(({ label }) => label === FRESH);
  if (fresh) {
    const { speed } = advantage(fresh, ours);
    add('Time against a first turn', `${figure(speed)}×`, `${MOST_SLOWDOWN}× at most`, '–', speed <= MOST_SLOWDOWN);
  }
  if (load.job === 'turn') {
    const wal = typical(ours, ({ walKb }) => walKb);
    add('WAL a turn', `${figure(wal)} KB`, `${WAL_KB.must} KB at most`, `${WAL_KB.goal} KB`, wal <= WAL_KB.must);
  }
  return rows;
}

export function compare(workload: Workload): Promise<void> {
  console.log(`${workload.about}\n`);
  return withArena(async (arena) => {
    const sides = await sidesOf(workload, arena);
    const figures: Row[] = [];
    const targets: Row[] = [];
    for (const Mode of MODES) {
      const [ours, ...others] = (await alternate(sides, Mode)) as [Result, ...Result[]];
      for (const result of [ours, ...others]) {
        const row: Row = { Mode, Contender: result.label, ...figuresOf(result) };
        if (workload.load.job === 'turn') row['Messages a request'] = typical(result, (s) => s.messagesAModelCall);
        figures.push({ ...row, "Percolate's speed": `${figure(advantage(ours, result).speed)}×` });
      }
      targets.push(...targetsOf(workload, ours, others).map((row) => ({ Mode, ...row })));
    }
    printTable(figures);
    printTable(targets);
  });
}
