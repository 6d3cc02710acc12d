import { setTimeout } from 'node:timers/promises';
import { Refusal } from '../../values/errors.ts';

/** Well inside API Gateway's time limit. */
const PATIENCE_MS = 15_000;
const LONGEST_PAUSE_MS = 500;

/** A routine's reply when another apply got there first, or a table that it has to alter is in use. */
export interface Again {
  again: true;
}

export async function untilSettled<Result extends object>(change: () => Promise<Result | Again>): Promise<Result> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let pause = 20; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    const reply = await change();
    if (!('again' in reply)) return reply;
    if (Date.now() > deadline) {
      throw new Refusal(
        'unavailable',
        'a long transaction or another apply is in the way; nothing changed, so try again',
      );
    }
    await setTimeout(pause * Math.random());
  }
}
