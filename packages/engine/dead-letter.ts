import type { Database } from '../database/database.ts';
import type { Message, Queue } from './queue.ts';
import { relayOutbox } from './relay.ts';

/** A message also dies when the database is away, so one death is no proof against an in-database step. */
const MAX_STALLS = 3;

/** Hands a message that no runner could finish to the retry policy. */
export async function deadLetter(database: Database, queue: Queue, { root_id }: Message): Promise<void> {
  const reason = 'it kept taking its runner or its database connection down';
  await database.call('report_stall', { rootId: root_id, reason, maxStalls: MAX_STALLS });
  await relayOutbox(database, queue);
}
