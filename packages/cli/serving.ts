// What every process that serves on this machine needs.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { reportFailure } from './exit.ts';

class PortTaken extends Error {}

export interface Listening {
  url: string;
  close(): Promise<void>;
}

export async function listenOnLoopback(
  port: number,
  answer: (request: Request) => Response | Promise<Response>,
): Promise<Listening> {
  const server = createServer(getRequestListener(answer));
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE' ? new PortTaken(`port ${port} is in use; choose another, or 0 for any`) : error;
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = once(server.close(), 'close');
      // A caller that waits on a run is cut off. The run itself goes on at the next start.
      server.closeAllConnections();
      await closed;
    },
  };
}

export function readPort(text: string, what: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new Error(`${what} must be a number from 0 to 65535`);
  return Number(text);
}

/** Starts on the usual port or, when that is taken, on any. */
export function onPortOrAny<Started>(port: number, start: (port: number) => Promise<Started>): Promise<Started> {
  return start(port).catch((error: unknown) => (error instanceof PortTaken ? start(0) : Promise.reject(error)));
}

/** Closes in good order, also when the signal comes during the start. */
export function closeOnSignal(starting: Promise<Pick<Listening, 'close'>>): void {
  // Under npm one Ctrl-C arrives twice, from the terminal and from npm, so the listeners stay after the first.
  new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve))
    .then(async () => (await starting).close())
    .catch((error: unknown) => reportFailure(error, {}))
    .finally(() => process.exit());
}

/** A browser sends no fragment to the server, and the console takes the key out of the address. */
export function consoleLink({ url, key }: { url: string; key: string }): string {
  return `${url}/#${new URLSearchParams({ key })}`;
}
