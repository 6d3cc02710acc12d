// When a cron expression is due. Times are milliseconds since the epoch, and due times are whole seconds.
import { Cron, type CronOptions } from 'croner';

const SECOND = 1000;

// With croner's default rule, `20,40 2 * * *` has no run on the day that clocks go forward, and two each when they go back.
const OPTIONS: CronOptions = { mode: '5-or-6-parts', fixedTimeRule: 'no-wildcard' };

export class Timetable {
  readonly #cron: Cron;

  constructor({ cron, timezone }: { cron: string; timezone: string }) {
    this.#cron = new Cron(cron, { ...OPTIONS, timezone });
  }

  /** The first due time at or after a moment. */
  firstFrom(moment: number): number {
    const due = this.#cron.nextRun(new Date((Math.ceil(moment / SECOND) - 1) * SECOND));
    if (!due) throw new Error('names a date that never comes');
    return due.getTime();
  }

  /** The latest due times at or before a moment, newest first. */
  latestUntil(moment: number, count: number): number[] {
    return this.#cron.previousRuns(count, new Date((Math.floor(moment / SECOND) + 1) * SECOND)).map(Number);
  }
}
