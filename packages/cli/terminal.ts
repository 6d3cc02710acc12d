// Everything that the commands print goes through here, since names, results and errors are other people's text.
import { writeJson } from '../values/json.ts';

export interface Format {
  json?: boolean;
}

/** Control characters but newline and tab, and the marks that reorder text. */
const UNSAFE = /[^\P{Cc}\n\t]|\p{Bidi_Control}/gu;

/** The escapes are JSON's, so JSON keeps its meaning. */
export function harmless(text: string): string {
  return text.replace(UNSAFE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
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
  return typeof value === 'string' ? value : writeJson(value, 2);
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ');
}

export function table(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const align = (row: string[]): string => row.map((cell, at) => oneLine(cell).padEnd(widths[at] ?? 0)).join('  ');
  return rows.map((row) => align(row).trimEnd()).join('\n');
}
