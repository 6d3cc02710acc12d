import type { Database } from '../database/database.ts';
import { noteEndings } from '../telemetry/endings.ts';
import { measure } from '../telemetry/metrics.ts';
import { log } from '../values/log.ts';
import type { Progress } from './progress.ts';
import type { Message, Queue } from './queue.ts';
import { relayOutbox } from './relay.ts';

/** A message also dies when the database is away, so one death is no proof against an in-database step. */
const MAX_STALLS = 3;

/** Hands a message that no runner could finish to the retry policy. */
export async function deadLetter(database: Database, queue: Queue, { root_id }: Message): Promise<void> {
  const reason = 'it kept taking its runner or its database connection down';
  measure('DeadLetters');
  log('warn', 'dead letter', { root_id });
  const { ended } = await database.call<Progress>('report_stall', { rootId: root_id, reason, maxStalls: MAX_STALLS });
  noteEndings(database, ended);
  await relayOutbox(database, queue);
}
