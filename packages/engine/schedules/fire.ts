import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../../database/database.ts';
import type { Queue } from '../queue.ts';
import { relayOutbox } from '../relay.ts';
import type { DueSchedule } from './plan.ts';

/** A start takes a subtransaction, and often another for its first step. Postgres caches 64. */
const BATCH = 30;
const LINGER_POLL_MS = 250;

/** Starts the runs that are due, a batch to a transaction, until there is none or the time is up. */
export async function fireSchedules(
  database: Database,
  queue: Queue,
  { seconds, lingerSeconds }: { seconds: number; lingerSeconds: number },
): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  let lingerUntil = 0;
  do {
    const schedules = await database.call<DueSchedule[]>('due_schedules', { limit: BATCH });
    if (schedules.length === 0) {
      if (Date.now() >= lingerUntil) return;
      await sleep(LINGER_POLL_MS);
      continue;
    }
    const { movesOf } = await import('./plan.ts');
    const moves = (await Promise.all(schedules.map(movesOf))).flat();
    // None stood, so another tick is at work on the same ones.
    if ((await database.call<number>('fire_schedules', { moves })) === 0) return;
    await relayOutbox(database, queue);
    if (moves.some(({ behind }) => behind)) lingerUntil = Date.now() + lingerSeconds * 1000;
  } while (Date.now() < deadline);
}
