import type { Database } from '../database/database.ts';
import { logError } from '../values/log.ts';
import type { Queue } from './queue.ts';
import { relayOutbox } from './relay.ts';
import { fireSchedules } from './schedules/fire.ts';

const PAGE = 1000;
const MAX_PAGES = 50;
const BEFORE_ALL_IDS = '00000000-0000-0000-0000-000000000000';

export interface TickOptions {
  /** How long a step may be due before its message counts as lost. */
  graceSeconds?: number;
  /** How long finished runs are kept. */
  retentionDays?: number;
  /** How long it may go on with each of marking records to embed, firing schedules and pruning. The next tick takes up the rest. */
  seconds?: number;
  /** How long to wait for a run to end, where missed runs go one after another and the next tick is far off. */
  lingerSeconds?: number;
}

/** The engine's clockwork, and the safety net under its messages. Any number of ticks may run at once. */
export async function tick(database: Database, queue: Queue, options: TickOptions = {}): Promise<void> {
  const { graceSeconds = 60, retentionDays = 30, seconds = 2, lingerSeconds = 0 } = options;
  // A duty that fails does not keep the others from being done.
  const errors: unknown[] = [];
  const note = (error: unknown): void => void errors.push(error);
  await database.call('resume_duties').catch(note);
  await whileThereIsMore(seconds, () => database.call<boolean>('tend_embeddings')).catch(note);
  await relayOutbox(database, queue).catch(note);
  await wakeOverdueRuns(database, queue, graceSeconds).catch(note);
  await fireSchedules(database, queue, { seconds, lingerSeconds }).catch(note);
  await whileThereIsMore(seconds, () => database.call<boolean>('prune', { retentionDays })).catch(note);
  for (const error of errors.slice(1)) logError('tick failed', error);
  if (errors.length > 0) throw errors[0];
}

async function whileThereIsMore(seconds: number, doBatch: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + seconds * 1000;
  let more = true;
  while (more && Date.now() < deadline) more = await doBatch();
}

/** These messages skip the outbox: if one is lost, the next tick sends it again. Its runner reaps what has expired. */
async function wakeOverdueRuns(database: Database, queue: Queue, graceSeconds: number): Promise<void> {
  let after: string | undefined = BEFORE_ALL_IDS;
  for (let page = 0; after && page < MAX_PAGES; page++) {
    const roots: { root_id: string; tenant_id: string }[] = await database.call('overdue_roots', {
      graceSeconds,
      after,
      limit: PAGE,
    });
    if (roots.length > 0) await queue.send(roots.map((root) => ({ ...root, id: root.root_id, delay_seconds: 0 })));
    after = roots[PAGE - 1]?.root_id;
  }
}
