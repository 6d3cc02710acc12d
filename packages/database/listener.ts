import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { logError } from '../values/log.ts';

const RECONNECT_MS = 1000;

/** Hears a channel on a connection of its own until the signal aborts. What is sent while it reconnects is missed. */
export async function listen(
  config: pg.ClientConfig,
  channel: string,
  heard: () => void,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    const client = new pg.Client(config).on('notification', heard).on('error', () => {});
    try {
      await client.connect();
      await client.query(`listen ${pg.escapeIdentifier(channel)}`);
      await once(client, 'end', { signal });
    } catch (error) {
      if (!signal.aborted) logError('listening failed', error);
    }
    await client.end();
    await sleep(RECONNECT_MS, undefined, { signal }).catch(() => {});
  }
}
