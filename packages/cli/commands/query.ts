import type { QueryReply } from '../../engine/query.ts';
import { isJsonObject, type Json, type JsonObject, writeJson } from '../../values/json.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, print, printJson, readable, table, warn } from '../terminal.ts';

const WIDEST_CELL = 80;

export async function query(text: string, { json }: Format): Promise<void> {
  const reply = await callApi<QueryReply>(findServer(), 'POST', ['query'], { body: writeJson({ query: text }) });
  if (json) return printJson(reply);

  const { mode, rows, unresolved, truncated, notes = [] } = reply;
  if (rows.length === 0) print('No rows.');
  // Each row of SCHEMA has a shape of its own.
  else if (mode === 'SCHEMA') print(readable(rows));
  else printRows(mode === 'SQL' ? rows : rows.map(flattened));
  if (unresolved.length > 0) warn(`Not found: ${unresolved.map((name) => writeJson(name)).join(', ')}`);
  if (truncated && notes.length === 0) warn('There are more rows.');
  for (const note of notes) warn(note);
}

/** A record's properties become columns. What is only for models and programs is left to --json. */
function flattened({ record, description: _, functions: __, ...row }: JsonObject): JsonObject {
  if (!isJsonObject(record)) return row;
  const { id, tenant_id, owner_id, created_at, updated_at, name, ...properties } = record;
  const named = Object.entries(properties).map(([key, value]) => [key in row ? `record.${key}` : key, value]);
  return { ...row, ...Object.fromEntries(named) };
}

function printRows(rows: JsonObject[]): void {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const cells = rows.map((row) => columns.map((column) => cellOf(row[column])));
  print(table([columns, ...cells.map((row) => row.map(shortened))]));
  if (cells.flat().some((cell) => cell.length > WIDEST_CELL)) warn('Long values are cut short; --json has them whole.');
}

function cellOf(value: Json | undefined): string {
  return typeof value === 'string' ? value : value == null ? '' : writeJson(value);
}

function shortened(cell: string): string {
  return cell.length > WIDEST_CELL ? `${cell.slice(0, WIDEST_CELL - 1)}…` : cell;
}
