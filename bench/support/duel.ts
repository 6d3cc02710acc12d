// One of our queries against the fastest of several hand-written ones.
import { postgresDriver } from '../../packages/database/postgres.ts';
import { parseJson } from '../../packages/values/json.ts';
import { median } from './measure.ts';
import { seededRandom } from './records.ts';
import { type Row, verdict } from './report.ts';

/** Answers the nth question with the names that it found. */
export type Search = (n: number) => Promise<string[]>;

export interface HandWritten {
  label: string;
  sql: string;
  /** Made beforehand, on a connection of its own. */
  settings: string[];
}

export interface Duel {
  databaseUrl: string;
  questions: number;
  ours: Search;
  rivals: HandWritten[];
  parameters(n: number): string[];
  /** From 0 to 1, given the first rival's answer. A rival has to average `passMark`, and so do we. */
  mark(names: string[], truth: string[]): number;
  passMark: number;
}

interface Result {
  time: number;
  mark: number;
}

const TRIAL_QUESTIONS = 50;
/** Node compiles hot code only after some hundreds of calls. */
const WARM_UP_MS = 1000;
/** Quick questions are asked over again for this long, so that a moment's noise does not decide. */
const MEASURE_MS = 3000;

function prepare(
  { databaseUrl, parameters }: Duel,
  { sql, settings }: HandWritten,
): Search & { close(): Promise<void> } {
  const options = ['search_path=extensions', 'jit=off', ...settings].map((setting) => `-c ${setting}`).join(' ');
  const driver = postgresDriver({ connectionString: databaseUrl, options });
  const search: Search = async (n) => {
    const [row] = await driver.query(`select json_agg(found) as value from (${sql}) found`, parameters(n));
    return (parseJson(row?.value ?? '[]') as { name: string }[]).map(({ name }) => name);
  };
  return Object.assign(search, { close: () => driver.close() });
}

/** In a random order, so that all meet the same load, and on different questions, so that none warms a cache for the next. */
async function byTurns(
  searches: Search[],
  questions: number,
  mark: (n: number, names: string[]) => number,
  milliseconds = 0,
): Promise<Result[]> {
  const random = seededRandom(questions);
  const tallies = searches.map((search, place) => ({ search, place, times: [] as number[], marks: 0, order: 0 }));
  const end = performance.now() + milliseconds;
  for (let round = 0; round % questions > 0 || round === 0 || performance.now() < end; round++) {
    for (const tally of tallies) tally.order = random();
    for (const tally of tallies.toSorted((a, b) => a.order - b.order)) {
      const n = (round + Math.floor((tally.place * questions) / tallies.length)) % questions;
      const start = performance.now();
      const names = await tally.search(n);
      tally.times.push(performance.now() - start);
      tally.marks += mark(n, names);
    }
  }
  return tallies.map(({ times, marks }) => ({ time: median(times), mark: marks / times.length }));
}

/** Times are in milliseconds. */
export async function fight(duel: Duel): Promise<{ row: Row; mark: number }> {
  const rivals = duel.rivals.map((rival) => prepare(duel, rival));
  const idle = postgresDriver({ connectionString: duel.databaseUrl });
  const empty: Search = () => idle.query('select $1::int', ['1']).then(() => []);
  try {
    const truths: string[][] = [];
    for (let n = 0; n < duel.questions; n++) truths.push(await (rivals[0] as Search)(n));
    const mark = (n: number, names: string[]): number => duel.mark(names, truths[n] ?? []);
    const trials = await byTurns(rivals, Math.min(TRIAL_QUESTIONS, duel.questions), mark);
    const times = trials.map((trial) => (trial.mark >= duel.passMark ? trial.time : Number.POSITIVE_INFINITY));
    const best = times.indexOf(Math.min(...times));
    const finalists = [duel.ours, rivals[best] as Search, empty];
    await byTurns(finalists, duel.questions, mark, WARM_UP_MS);
    const [ours, rival, trip] = (await byTurns(finalists, duel.questions, mark, MEASURE_MS)) as [
      Result,
      Result,
      Result,
    ];
    const target = 1.5 * rival.time + trip.time;
    const isMet = ours.time <= target && ours.mark >= duel.passMark;
    const row = { Ours: ours.time, 'Hand-written': rival.time, Target: target, Met: verdict(isMet) };
    return { row: { ...row, 'Its form': duel.rivals[best]?.label ?? '' }, mark: ours.mark };
  } finally {
    await Promise.all([idle, ...rivals].map((connection) => connection.close()));
  }
}
