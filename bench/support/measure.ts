import { setTimeout as sleep } from 'node:timers/promises';

export function median(values: number[]): number {
  return percentile(values, 0.5);
}

export function percentile(values: number[], fraction: number): number {
  return (
    values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))] ?? Number.NaN
  );
}

export async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Does `count` jobs, `width` at a time. */
export async function inParallel(count: number, width: number, job: (n: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const lane = async (): Promise<void> => {
    while (next < count) await job(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

/** A benchmark that did less work than it says has no result. */
export function expectCount(what: string, actual: number, expected: number): void {
  if (actual !== expected) throw new Error(`${what}: counted ${actual}, expected ${expected}`);
}

/** Polls, for two minutes at most. */
export async function until(what: string, isDone: () => Promise<boolean>): Promise<void> {
  for (const giveUpAt = Date.now() + 120_000; !(await isDone()); await sleep(20)) {
    if (Date.now() > giveUpAt) throw new Error(`gave up waiting for ${what}`);
  }
}
