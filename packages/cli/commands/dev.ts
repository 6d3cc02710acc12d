import { resolve } from 'node:path';
import { startLocalServer } from '../local-server.ts';
import { closeOnSignal, readPort } from '../serving.ts';
import { type Format, report } from '../terminal.ts';

export async function dev(options: Format & { port: string; data: string }): Promise<void> {
  const { env } = process;
  const port = readPort(options.port, '--port');
  const starting = startLocalServer({ port, dataDir: options.data, databaseUrl: env.DATABASE_URL, env });
  closeOnSignal(starting);
  const { url, key } = await starting;

  const lines = [
    `Serving on ${url}`,
    `Data:         ${env.DATABASE_URL ? 'the database at DATABASE_URL' : resolve(options.data)}`,
    `Operator key: ${key}`,
    'Next, in another terminal: p8 apply FILE, then p8 run WORKFLOW. Ctrl-C stops the server.',
  ];
  report(options, { url, key }, lines.join('\n'));
}
