import { hash } from 'node:crypto';
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Column, Entity } from '../../records/entity.ts';
import { ExactNumber, type Json, type JsonObject, writeJson } from '../../values/json.ts';

const HASH_BYTES = 8;
const BUCKET_BYTES = 512 * HASH_BYTES;

/**
 * Counts the records whose key came before. The keys' hashes go into 256 buckets, which overflow into temporary files
 * and are counted one at a time, so that memory does not follow the size of the file.
 */
export class DuplicateCounter {
  readonly #key: Column[];
  readonly #buckets = Array.from({ length: 256 }, () => ({ hashes: Buffer.alloc(BUCKET_BYTES), used: 0 }));
  #folder: string | undefined;

  constructor({ columns, key }: Entity) {
    this.#key = columns.filter(({ name }) => key.includes(name));
  }

  add(record: JsonObject): void {
    if (this.#key.length === 0) return;
    const digest = hash('sha256', writeJson(this.#key.map((part) => comparable(record[part.name], part))), 'buffer');
    const index = digest.readUInt8(HASH_BYTES);
    const bucket = this.#buckets[index] as { hashes: Buffer; used: number };
    bucket.used += digest.copy(bucket.hashes, bucket.used, 0, HASH_BYTES);
    if (bucket.used < BUCKET_BYTES) return;
    this.#folder ??= mkdtempSync(join(tmpdir(), 'p8-load-'));
    appendFileSync(join(this.#folder, String(index)), bucket.hashes);
    bucket.used = 0;
  }

  count(): number {
    let duplicates = 0;
    for (const [index, { hashes, used }] of this.#buckets.entries()) {
      const file = this.#folder && join(this.#folder, String(index));
      const all = Buffer.concat([hashes.subarray(0, used), ...(file && existsSync(file) ? [readFileSync(file)] : [])]);
      duplicates += all.length / HASH_BYTES - new Set(new BigUint64Array(Uint8Array.from(all).buffer)).size;
    }
    return duplicates;
  }

  close(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }
}

/** Postgres compares values, not spellings. */
function comparable(value: Json | undefined, { type }: Column): unknown {
  if (value instanceof ExactNumber) return value.value.replace(/(\.\d*[1-9])0+$|\.0+$/, '$1');
  if (type === 'uuid') return String(value).toLowerCase();
  if (type !== 'timestamptz') return value;
  const microseconds = /\.\d{3}(\d{1,3})/.exec(String(value))?.[1] ?? '';
  return [Date.parse(String(value)) || value, microseconds.padEnd(3, '0')];
}
