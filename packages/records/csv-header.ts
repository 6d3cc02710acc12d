// The entity's own property names tell which line is the header, and which delimiter splits it.
import { parse } from 'csv-parse/sync';
import { type Issue, Refusal } from '../values/errors.ts';
import { didYouMean } from '../values/nearest.ts';
import { type Entity, STAMPS } from './entity.ts';
import { quote, REPORTED_ISSUES, refuseLine } from './row.ts';

export interface Header {
  line: number;
  /** Where its line starts in the text. */
  offset: number;
  delimiter: string;
  cells: string[];
  /** The lines with text above it. */
  titles: number[];
}

/** The header is looked for in this much text, and among this many lines that hold anything. */
export const HEAD_CHARACTERS = 32 * 1024;
const HEAD_LINES = 20;
const DELIMITERS = [',', ';', '\t', '|'];
/** Excel's way to name the delimiter. */
const SEP_LINE = /^"?sep=(.)"?[,;\t ]*$/i;

export const isBlank = (cell: string): boolean => cell.trim() === '';

function fold(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]/g, '');
}

/** Finds the name that a cell means, whatever its case and spaces, provided that only one name fits. */
function matcher({ columns }: Entity): (cell: string) => string | undefined {
  const names = columns.map(({ name }) => name);
  const exact = new Set([...names, ...STAMPS]);
  const folded = new Map<string, string | undefined>();
  for (const name of names) folded.set(fold(name), folded.has(fold(name)) ? undefined : name);
  return (cell) => [cell, cell.trim()].find((name) => exact.has(name)) ?? folded.get(fold(cell));
}

function splitLine(text: string, delimiter: string): string[] {
  try {
    return parse(text, { delimiter, relax_quotes: true, trim: true })[0] ?? [];
  } catch {
    return [text];
  }
}

export function findHeader(head: string, entity: Entity): Header {
  const lines = [...head.slice(0, HEAD_CHARACTERS).matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)]
    .map(({ 1: text = '', index: offset }, index) => ({ text, offset, line: index + 1 }))
    .filter(({ text }) => /[^\s,;|"]/.test(text))
    .slice(0, HEAD_LINES);
  const declared = SEP_LINE.exec(lines[0]?.text ?? '')?.[1];
  if (declared) lines.shift();

  const match = matcher(entity);
  const candidates = lines.flatMap((place) =>
    (declared ? [declared] : DELIMITERS).map((delimiter) => {
      const cells = splitLine(place.text, delimiter);
      const known = new Set(cells.map(match).filter(Boolean)).size;
      return { ...place, delimiter, cells, known, filled: cells.filter((cell) => !isBlank(cell)).length };
    }),
  );
  const [best] = candidates.toSorted((a, b) => b.known - a.known || a.line - b.line || b.filled - a.filled);
  if (!best) return refuseLine(1, 'there is no header; the first line has to name the columns');

  const above = candidates.filter(({ line, delimiter }) => line < best.line && delimiter === best.delimiter);
  const full = above.find(({ filled }) => filled > 1 && filled >= best.filled);
  if (full)
    refuseLine(full.line, `this looks like a record, but the header is on line ${best.line}; move or remove it`);

  // Someone who types "name, note" means the space as part of the delimiter, in the rows too.
  const parts = best.text.split(best.delimiter);
  const spaced = parts.length > 1 && parts.slice(1).every((part) => part.startsWith(' '));
  return { ...best, delimiter: best.delimiter + (spaced ? ' ' : ''), titles: above.map(({ line }) => line) };
}

/** The property for each cell of the header, or undefined under an empty one. */
export function nameColumns({ cells, line }: Header, entity: Entity): (string | undefined)[] {
  const names = cells.map(matcher(entity));
  const properties = entity.columns.map(({ name }) => name);
  const isExport = STAMPS.every((stamp) => names.includes(stamp));
  const issues: Issue[] = [];
  for (const [at, cell] of cells.entries()) {
    const name = names[at];
    if (isBlank(cell) || issues.length >= REPORTED_ISSUES) continue;
    if (name === undefined || !(isExport || properties.includes(name))) {
      issues.push({ line, message: `${entity.name} has no property ${quote(cell)}${didYouMean(cell, properties)}` });
    } else if (names.indexOf(name) < at) {
      issues.push({ line, field: name, message: `is both column ${names.indexOf(name) + 1} and ${at + 1}; keep one` });
    }
  }
  if (!names.some(Boolean)) {
    issues.splice(1, Infinity, { line, message: `the header has to name columns among ${properties.join(', ')}` });
  }
  const missing = entity.columns.filter(({ name, required }) => required && !names.includes(name));
  if (issues.length === 0) {
    issues.push(...missing.map(({ name }) => ({ line, field: name, message: 'is required, but has no column' })));
  }
  if (issues.length > 0) throw Refusal.of(issues);
  return names;
}
