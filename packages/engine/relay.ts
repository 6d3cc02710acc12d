import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../database/database.ts';
import type { Envelope, Queue } from './queue.ts';

const PAGE = 500;
/** A relay that keeps finding rows stops here, since whoever wrote them relays too. */
const MAX_PAGES = 200;
const COMMIT_WAIT_MS = 5000;

/** Leases outbox rows, sends them with no transaction open, and deletes those that the queue accepted. */
export async function relayOutbox(
  database: Database,
  queue: Queue,
  { afterTransaction }: { afterTransaction?: string } = {},
): Promise<void> {
  if (afterTransaction) await transactionEnd(database, afterTransaction);
  let sent: string[] = [];
  for (let page = 0; ; page++) {
    const envelopes = await database.call<Envelope[]>('exchange_outbox', { sent, limit: page < MAX_PAGES ? PAGE : 0 });
    if (envelopes.length === 0) return;
    sent = await queue.send(envelopes);
  }
}

/** Aurora rings the relay before the write commits. One that takes longer than this is left to the tick. */
async function transactionEnd(database: Database, xid: string): Promise<void> {
  const giveUpAt = Date.now() + COMMIT_WAIT_MS;
  while (Date.now() < giveUpAt && (await database.call<boolean>('transaction_is_open', { xid }))) await sleep(25);
}
