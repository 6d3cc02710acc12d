import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../values/json.ts';

export type ServerAddress = { url: string; key: string };

/** Where a local server leaves its address and key for the other commands. */
export function serverFile(dataDir: string): string {
  return join(dataDir, 'server.json');
}

export function readServerFile(dataDir: string): ServerAddress | undefined {
  const file = serverFile(dataDir);
  return existsSync(file) ? (parseJson(readFileSync(file, 'utf8')) as ServerAddress) : undefined;
}
