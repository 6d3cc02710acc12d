import { readFileSync, type Stats, statSync } from 'node:fs';
import { decodeText } from '../api/text.ts';
import { LIMITS, megabytes } from '../values/limits.ts';

export function statFile(path: string): Stats {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`there is no file ${path}`);
  if (stats.isDirectory()) throw new Error(`${path} is a folder; name a file`);
  return stats;
}

/** A file that is to be sent in one request. */
export function readTextFile(path: string): string {
  if (statFile(path).size > LIMITS.requestBytes) {
    throw new Error(`${path} is larger than the limit of ${megabytes(LIMITS.requestBytes)}; split it`);
  }
  return decodeText(readFileSync(path), path);
}
