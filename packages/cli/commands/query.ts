import { columnsOf } from '../../client/columns.ts';
import type { QueryReply } from '../../engine/query.ts';
import { type JsonObject, writeJson } from '../../values/json.ts';
import { shorten, textOf } from '../../values/text.ts';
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
  else printRows(mode === 'SQL' ? rows : rows.map(columnsOf));
  if (unresolved.length > 0) warn(`Not found: ${unresolved.map((name) => writeJson(name)).join(', ')}`);
  if (truncated && notes.length === 0) warn('There are more rows.');
  for (const note of notes) warn(note);
}

function printRows(rows: JsonObject[]): void {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const cells = rows.map((row) => columns.map((column) => textOf(row[column] ?? '')));
  print(table([columns, ...cells.map((row) => row.map((cell) => shorten(cell, WIDEST_CELL)))]));
  if (cells.flat().some((cell) => cell.length > WIDEST_CELL)) warn('Long values are cut short; --json has them whole.');
}
