import { createReadStream } from 'node:fs';
import { extname } from 'node:path';
import type { Readable } from 'node:stream';
import { statFile } from '../files.ts';

export interface Source {
  name: string;
  extension: string;
  /** Known for a plain file, which is also the only kind that can be read twice. */
  size?: number;
  /** How far the latest `read` has got. */
  bytesRead: number;
  read(): AsyncIterable<Uint8Array>;
  close(): void;
}

/** A file or pipe, or standard input for `-`. */
export function openSource(path: string): Source {
  const stats = path === '-' ? undefined : statFile(path);
  let stream: Readable | undefined;
  return {
    name: stats ? path : 'standard input',
    extension: extname(path),
    size: stats?.isFile() ? stats.size : undefined,
    bytesRead: 0,
    async *read() {
      this.bytesRead = 0;
      stream = stats ? createReadStream(path) : process.stdin;
      for await (const chunk of stream) {
        this.bytesRead += chunk.length;
        yield chunk;
      }
    },
    close: () => stream?.destroy(),
  };
}
