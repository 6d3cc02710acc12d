import type { Routines } from '../database/database.ts';
import type { Json } from '../values/json.ts';

export interface StepView {
  id: string;
  kind: string;
  status: 'pending' | 'skipped' | RunView['status'];
  attempts: number;
  result: Json;
  error: string | null;
}

export interface RunView {
  id: string;
  workflow: string;
  version: number;
  status: 'running' | 'waiting' | 'succeeded' | 'failed' | 'cancelled';
  input: Json;
  output: Json;
  error: string | null;
  compensation: 'none' | 'running' | 'done' | 'failed';
  created_at: string;
  steps: StepView[];
}

const FIRST_POLL_MS = 25;
const LAST_POLL_MS = 500;
/** A run that this process is working on will most likely end here, which wakes its waiter. */
const UNDER_WAY_MS = 250;

/** The milliseconds between one poll and the next. */
export function* pauses(): Generator<number, never> {
  for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 1.5, LAST_POLL_MS)) yield pause;
}

/** Waits for runs to end. It polls, since any process may end one, and wakes at once when this process does. */
export class Waiting {
  readonly #sleepers = new Map<string, Set<() => void>>();
  readonly #isUnderWayHere: (runId: string) => boolean;
  #closed = false;

  constructor(isUnderWayHere: (runId: string) => boolean) {
    this.#isUnderWayHere = isUnderWayHere;
  }

  get closed(): boolean {
    return this.#closed;
  }

  wake(runIds: string[]): void {
    for (const runId of runIds) for (const wake of this.#sleepers.get(runId) ?? []) wake();
  }

  close(): void {
    this.#closed = true;
    this.wake([...this.#sleepers.keys()]);
  }

  /** The run when it and its compensation have ended, or as it stands when the time is up. */
  async until(database: Routines, runId: string, seconds: number, steps: boolean): Promise<RunView> {
    const giveUpAt = Date.now() + seconds * 1000;
    // Steps' results may be large, and would hold up the reads beside them.
    const read = (onlyIfOver: boolean): Promise<RunView | null> =>
      database.call('get_run', { runId, onlyIfOver, steps }, { shared: !steps });
    for (const pause of pauses()) {
      if (this.#closed || Date.now() >= giveUpAt) break;
      const endsHere = pause === FIRST_POLL_MS && this.#isUnderWayHere(runId);
      // The pause starts before the read, so that an ending between the two is not missed.
      const { woken, wake } = this.sleep(runId, Math.min(endsHere ? UNDER_WAY_MS : pause, giveUpAt - Date.now()));
      try {
        const run = !endsHere && (await read(true));
        if (run) return run;
        await woken;
      } finally {
        wake();
      }
    }
    return (await read(false)) as RunView;
  }

  /** Ends early when this process ends the run, and on `wake`. */
  sleep(runId: string, milliseconds: number): { woken: Promise<void>; wake(): void } {
    const sleepers = this.#sleepers.getOrInsert(runId, new Set());
    const { promise: woken, resolve } = Promise.withResolvers<void>();
    const wake = (): void => {
      clearTimeout(timer);
      if (sleepers.delete(wake) && sleepers.size === 0) this.#sleepers.delete(runId);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    sleepers.add(wake);
    return { woken, wake };
  }
}
