import type { Database } from '../database/database.ts';
import type { Queue } from './queue.ts';
import { relayOutbox } from './relay.ts';

const PAGE = 1000;
const MAX_PAGES = 50;
const BEFORE_ALL_IDS = '00000000-0000-0000-0000-000000000000';

export interface TickOptions {
  /** How long a step may be due before its message counts as lost. */
  graceSeconds?: number;
}

/** The safety net under the messages. Any number of ticks may run at once. */
export async function tick(database: Database, queue: Queue, { graceSeconds = 60 }: TickOptions = {}): Promise<void> {
  await relayOutbox(database, queue);
  await wakeOverdueRuns(database, queue, graceSeconds);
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
