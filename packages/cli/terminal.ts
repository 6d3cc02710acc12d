// Everything that the commands print goes through here, since names, results and errors are other people's text.

import { writeJson } from '../values/json.ts';
import { harmless, textOf } from '../values/text.ts';

export interface Format {
  json?: boolean;
}

export function print(text: string): void {
  process.stdout.write(`${harmless(text)}\n`);
}

/** Part of a line. */
export function write(text: string): void {
  process.stdout.write(harmless(text));
}

export function warn(text: string): void {
  process.stderr.write(`${harmless(text)}\n`);
}

export function printJson(value: unknown): void {
  print(writeJson(value));
}

/** The value under `--json`, and otherwise the text. */
export function report({ json }: Format, value: unknown, text: string): void {
  if (json) printJson(value);
  else print(text);
}

/** Text as it is, and anything else as indented JSON. */
export function readable(value: unknown): string {
  return textOf(value, 2);
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ');
}

export function table(cells: string[][]): string {
  const rows = cells.map((row) => row.map((cell) => harmless(oneLine(cell))));
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const align = (row: string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join('  ');
  return rows.map((row) => align(row).trimEnd()).join('\n');
}
