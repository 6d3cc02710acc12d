import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../../database/database.ts';
import { Failure, messageOf, Refusal } from '../../values/errors.ts';
import type { Allowance, Progress } from '../progress.ts';
import { failureReport, type Report } from './report.ts';

/** A batch holds at most half of the calls in flight, within these bounds, so that the rest go on while it is recorded. */
const BATCH_REPORTS = { least: 16, most: 200 };
const BATCH_CHARACTERS = 4_000_000;
/** A result may have been paid for, so it is held through about a minute of the database being away. */
const RETRY_DELAYS_MS = [50, 200, 500, 1000, 2000, 4000, 8000, 15_000, 30_000];
const SHARED_LANE = 'shared';

interface Entry {
  report: Report;
  resolve(): void;
  reject(error: unknown): void;
}

interface Owner {
  allowance(reports: Report[]): Allowance;
  callsInFlight(): number;
  absorb(progress: Progress, reports: Report[]): void;
  /** True once waiting for the database has stopped making sense. */
  givingUp(): boolean;
}

/** Reports that arrive together share a round trip. A root that is locked gets a lane of its own to wait in. */
export class Recorder {
  readonly #database: Database;
  readonly #owner: Owner;
  readonly #lanes = new Map<string, Entry[]>();

  constructor(database: Database, owner: Owner) {
    this.#database = database;
    this.#owner = owner;
  }

  /** Resolves once the report is committed and what follows it has been taken up. */
  record(report: Report): Promise<void> {
    const lane = this.#lanes.has(report.root_id) ? report.root_id : SHARED_LANE;
    return new Promise((resolve, reject) => this.#join(lane, { report, resolve, reject }));
  }

  #join(lane: string, entry: Entry): void {
    const waiting = this.#lanes.get(lane);
    if (waiting) waiting.push(entry);
    else void this.#drain(lane, [entry]);
  }

  async #drain(lane: string, waiting: Entry[]): Promise<void> {
    this.#lanes.set(lane, waiting);
    await nextTurn();
    while (waiting.length > 0) {
      const batch = waiting.splice(0, batchLength(waiting, this.#owner.callsInFlight()));
      await this.#send(batch, lane !== SHARED_LANE);
    }
    this.#lanes.delete(lane);
  }

  async #send(batch: Entry[], wait: boolean): Promise<void> {
    const reports = batch.map(({ report }) => report);
    try {
      const { roots, progress } = await this.#call(reports, wait);
      this.#owner.absorb(progress, reports);
      for (const entry of batch) {
        if (roots.includes(entry.report.root_id)) entry.resolve();
        else this.#join(entry.report.root_id, entry);
      }
    } catch (error) {
      await this.#isolate(batch, wait, error);
    }
  }

  /** One report that Postgres will not take, such as a number beyond its range, fails only its own step. */
  async #isolate(batch: Entry[], wait: boolean, error: unknown): Promise<void> {
    for (const entry of batch) {
      if (isPassing(error)) entry.reject(error);
      else if (batch.length > 1) await this.#send([entry], wait);
      else {
        const failure = new Failure(`the result cannot be stored: ${messageOf(error)}`, { uncertain: true });
        const report = failureReport(entry.report, failure);
        if (error instanceof Refusal && report.json !== entry.report.json)
          await this.#send([{ ...entry, report }], wait);
        else entry.reject(error);
      }
    }
  }

  async #call(reports: Report[], wait: boolean): Promise<{ roots: string[]; progress: Progress }> {
    const json = `[${reports.map((report) => report.json).join(',')}]`;
    for (let retry = 0; ; retry++) {
      try {
        return await this.#database.call('record', { reports: json, allowance: this.#owner.allowance(reports), wait });
      } catch (error) {
        const delay = RETRY_DELAYS_MS[retry];
        if (!isPassing(error) || delay === undefined || this.#owner.givingUp()) throw error;
        await sleep(delay);
      }
    }
  }
}

function isPassing(error: unknown): boolean {
  return error instanceof Refusal && (error.kind === 'unavailable' || error.kind === 'timeout');
}

function batchLength(waiting: Entry[], inFlight: number): number {
  const most = Math.min(Math.max(Math.ceil(inFlight / 2), BATCH_REPORTS.least), BATCH_REPORTS.most);
  let characters = 0;
  const full = waiting.findIndex(({ report }, index) => {
    characters += report.json.length;
    return index > 0 && (index === most || characters > BATCH_CHARACTERS);
  });
  return full === -1 ? waiting.length : full;
}
