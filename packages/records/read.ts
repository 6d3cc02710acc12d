import { type Issue, Refusal } from '../values/errors.ts';
import { type JsonObject, writeJson } from '../values/json.ts';
import { LIMITS } from '../values/limits.ts';
import { recordChecker } from './check.ts';
import type { Conventions } from './conventions.ts';
import { type Entity, rowCounter } from './entity.ts';
import { jsonRows } from './json-rows.ts';
import { REPORTED_ISSUES, type Row, refuseLine, refuseSize } from './row.ts';
import { type Bytes, decode, prepend, readHead } from './text.ts';

export interface Reading extends Conventions {
  entity: Entity;
  /** A media type or a file's extension. Where it names no format, the first character decides. */
  type: string;
  /** Gains a sentence for each kind of thing that is left out. */
  notes: Set<string>;
}

export interface ReadRecord {
  line: number;
  record: JsonObject;
  json: string;
  /** Itself and its edges. */
  rows: number;
}

/** After a bad record, this many more are looked at, so that one refusal can name several. */
const FURTHER_RECORDS = 10_000;
/** JSON under a comment or a code fence is refused as JSON, which explains more than a complaint about its header. */
const STARTS_AS_JSON = /^(\s*(```|\/\/|#).*\r?\n){0,20}\s*[[{]/;

/** The records in JSON, JSON Lines or CSV, each checked. None is given after a bad one, and a `Refusal` follows. */
export async function* readRecords(bytes: Bytes, reading: Reading): AsyncGenerator<ReadRecord> {
  const check = await recordChecker(reading.entity, reading.notes);
  const countRows = rowCounter(reading.entity);
  const issues: Issue[] = [];
  let further = 0;
  try {
    for await (const { line, position, record, issues: unread } of await rowsIn(bytes, reading)) {
      for (const issue of unread?.length ? unread : check(record)) {
        issues.push({ line, ...issue, message: position ? `${issue.message} (record ${position})` : issue.message });
      }
      if (issues.length === 0) yield withinLimits({ line, record, json: writeJson(record), rows: countRows(record) });
      else if (issues.length >= REPORTED_ISSUES || ++further > FURTHER_RECORDS) break;
    }
  } catch (error) {
    if (issues.length === 0 || !(error instanceof Refusal)) throw error;
    issues.push(...error.issues);
  }
  if (issues.length > 0) throw Refusal.of(issues.slice(0, REPORTED_ISSUES));
}

async function rowsIn(bytes: Bytes, reading: Reading): Promise<AsyncIterable<Row>> {
  const pieces = decode(bytes);
  const head = await readHead(pieces, (text) => /\S/.test(text) || text.length > LIMITS.recordBytes);
  if (!/\S/.test(head)) refuseLine(1, 'there is nothing to load; give JSON, JSON Lines or CSV');
  const text = prepend(head, pieces);

  const saysCsv = /\b(csv|tsv|tab-separated-values)\b/i.test(reading.type);
  if (!saysCsv && (/json/i.test(reading.type) || STARTS_AS_JSON.test(head))) return jsonRows(text, reading.entity);
  const { csvRows } = await import('./csv-rows.ts');
  return csvRows(text, reading.entity, reading, reading.notes);
}

function withinLimits(read: ReadRecord): ReadRecord {
  if (Buffer.byteLength(read.json) > LIMITS.recordBytes) refuseSize(read.line);
  if (read.rows > LIMITS.requestRows) {
    refuseLine(read.line, `the record and its edges are more than the limit of ${LIMITS.requestRows}`);
  }
  return read;
}
