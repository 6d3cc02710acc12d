import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { DEFAULT_DEFINITIONS_FOLDER } from '../defaults.ts';
import { writeEditorSchema } from '../editor-schema.ts';
import { startLocalServer } from '../local-server.ts';
import { closeOnSignal, consoleLink, readPort } from '../serving.ts';
import { hint } from '../spelling.ts';
import { type Format, report } from '../terminal.ts';
import { keepApplied } from '../watching.ts';

interface DevOptions extends Format {
  port: string;
  data: string;
  definitions?: string | false;
}

export async function dev(options: DevOptions): Promise<void> {
  const { env } = process;
  const port = readPort(options.port, '--port');
  const folder = options.definitions ?? (existsSync(DEFAULT_DEFINITIONS_FOLDER) && DEFAULT_DEFINITIONS_FOLDER);
  if (folder && !existsSync(folder)) throw new Error(`there is no folder ${folder}; check --definitions`);
  const starting = startLocalServer({ port, dataDir: options.data, databaseUrl: env.DATABASE_URL, env });
  closeOnSignal(starting);
  const { url, key } = await starting;
  writeEditorSchema(options.data);
  if (folder) await keepApplied({ url, key }, folder);

  const lines = [
    `Serving on ${url}`,
    `Console:      ${consoleLink({ url, key })}`,
    `Data:         ${env.DATABASE_URL ? 'the database at DATABASE_URL' : resolve(options.data)}`,
    `Operator key: ${key}`,
    `Definitions:  ${folder ? `${resolve(folder)}, applied whenever a file changes` : `to apply some, ${hint('apply FILE')}`}`,
    `Next, in another terminal: ${hint('run WORKFLOW')}. Ctrl-C stops the server.`,
  ];
  report(options, { url, key }, lines.join('\n'));
}
