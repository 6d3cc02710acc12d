// The syntax of `{{…}}`. What a reference may name is its site's business, and only the database resolves one.
import { isJsonObject, type Json, readJson, writeJson } from '../values/json.ts';
import type { Reference, Template } from './compiled.ts';

/** `{{PATH}}` or `{{PATH ?? LITERAL}}`. */
export interface Placeholder {
  label: string;
  keys: string[];
  default?: Json;
}

/** The author's text, a placeholder, the text of a `{{'…'}}`, or a `{{` that starts none of these. */
export type Piece = string | Placeholder | { literal: string } | { fault: string };

/** Where in a document a template stands. */
export interface TemplateSite {
  at(key: string | number): TemplateSite;
  report(message: string): void;
  /** Reports a placeholder that names nothing which can be read from here. */
  resolve(placeholder: Placeholder): Omit<Reference, 'as_text'>;
}

const QUOTED = String.raw`'(?:[^']|'')*'|"(?:[^"\\]|\\.)*"`;
const KEY = String.raw`[^\s.{}[\]?'",|()]+|${QUOTED}`;
const KEYS = new RegExp(KEY, 'g');
const ESCAPE = new RegExp(String.raw`^\{\{\s*(${QUOTED})\s*\}\}`);
const OPENING = new RegExp(String.raw`^\{\{\s*((?:${KEY})(?:\.(?:${KEY}))*)\s*(\}\}|\?\?)`);
const DEFAULT_TOKENS = new RegExp(`${QUOTED}|[{}]`, 'g');
/** Bounds the search for a closing `}}`. */
const LONGEST_PLACEHOLDER = 4096;

/** After `mostFaults` faults the rest is taken as text, so that a string of stray braces costs little. */
export function parseTemplate(text: string, mostFaults = 1): Piece[] {
  const pieces: Piece[] = [];
  let [from, faults] = [0, 0];
  for (let start = text.indexOf('{{'); start >= 0 && faults < mostFaults; start = text.indexOf('{{', from)) {
    // In `{{{run.x}}}` the first brace is text.
    if (text[start + 2] === '{') start++;
    const ahead = text.slice(start, start + LONGEST_PLACEHOLDER);
    const [piece, length] = readPlaceholder(ahead) ?? [{ fault: describeFault(ahead) }, 2];
    if ('fault' in piece) faults++;
    pieces.push(text.slice(from, start), piece);
    from = start + length;
  }
  return [...pieces, text.slice(from)].filter((piece) => piece !== '');
}

function readPlaceholder(text: string): [Exclude<Piece, string>, length: number] | undefined {
  try {
    const [escaped, quoted] = ESCAPE.exec(text) ?? [];
    if (escaped && quoted) return [{ literal: literalOf(quoted) as string }, escaped.length];

    const [opening, path, ending] = OPENING.exec(text) ?? [];
    if (!opening || !path) return undefined;
    const keys = (path.match(KEYS) ?? []).map((key) => (/^['"]/.test(key) ? (literalOf(key) as string) : key));
    if (ending === '}}') return [{ label: opening, keys }, opening.length];

    const end = opening.length + lengthOfDefault(text.slice(opening.length));
    if (!text.startsWith('}}', end)) return undefined;
    return [
      { label: text.slice(0, end + 2), keys, default: literalOf(text.slice(opening.length, end).trim()) },
      end + 2,
    ];
  } catch {
    return undefined; // A literal that is not JSON.
  }
}

/** A default ends at the first closing brace that is not its own. */
function lengthOfDefault(text: string): number {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(DEFAULT_TOKENS)) {
    if (token === '{') depth++;
    else if (token === '}' && --depth < 0) return index;
  }
  return text.length;
}

function literalOf(text: string): Json {
  const singleQuoted = /^'((?:[^']|'')*)'$/.exec(text)?.[1];
  return singleQuoted?.replaceAll("''", "'") ?? readJson(text, 'a default');
}

function describeFault(text: string): string {
  const shown = /^.{0,60}?\}\}|^.{0,30}/.exec(text)?.[0];
  return `${shown} is not a template: write {{run.KEY}}, {{steps.ID.result.0.KEY}}, {{PATH ?? 'default'}}, or {{'{{'}} for the braces themselves`;
}

/** Text and references in turn, starting and ending with text. Faults are reported. */
export function resolvePieces(pieces: Piece[], site: TemplateSite, as_text: boolean): (string | Reference)[] {
  const parts: (string | Reference)[] = [];
  let text = '';
  for (const piece of pieces) {
    if (typeof piece === 'string') text += piece;
    else if ('literal' in piece) text += piece.literal;
    else if ('fault' in piece) site.report(piece.fault);
    else {
      parts.push(text, { ...site.resolve(piece), as_text });
      text = '';
    }
  }
  return [...parts, text];
}

/** The placeholder that is all of these pieces, if there is one. Its value keeps its type. */
export function solePlaceholder([piece, ...others]: Piece[]): Placeholder | undefined {
  return typeof piece === 'object' && 'keys' in piece && others.length === 0 ? piece : undefined;
}

/** Always gives a string. */
export function textTemplate(pieces: Piece[], site: TemplateSite): Template {
  const parts = resolvePieces(pieces, site, true);
  return joinText(['"', ...parts.map((part) => (typeof part === 'string' ? writeJson(part).slice(1, -1) : part)), '"']);
}

export function stringTemplate(pieces: Piece[], site: TemplateSite): Template {
  const sole = solePlaceholder(pieces);
  return sole ? [{ ...site.resolve(sole), as_text: false }] : textTemplate(pieces, site);
}

/** Any string in the value, and any key, may hold references. */
export function valueTemplate(value: Json, site: TemplateSite): Template {
  if (typeof value === 'string') return stringTemplate(parseTemplate(value), site);
  if (Array.isArray(value)) return arrayTemplate(value.map((member, index) => valueTemplate(member, site.at(index))));
  if (!isJsonObject(value)) return [writeJson(value)];
  const members = Object.entries(value).map(([key, member]) => [
    ...textTemplate(parseTemplate(key), site.at(key)),
    ':',
    ...valueTemplate(member, site.at(key)),
  ]);
  return enclose('{', members, '}');
}

export function arrayTemplate(members: Template[]): Template {
  return enclose('[', members, ']');
}

/** Members that are undefined are left out. */
export function objectTemplate(members: Record<string, Template | undefined>): Template {
  const present = Object.entries(members).flatMap(([key, member]) =>
    member ? [[`${writeJson(key)}:`, ...member]] : [],
  );
  return enclose('{', present, '}');
}

function enclose(opening: string, members: Template[], closing: string): Template {
  return joinText([opening, ...members.flatMap((member, index) => (index > 0 ? [',', ...member] : member)), closing]);
}

function joinText(template: Template): Template {
  const joined: Template = [];
  for (const part of template) {
    const last = joined.at(-1);
    if (typeof part === 'string' && typeof last === 'string') joined[joined.length - 1] = last + part;
    else joined.push(part);
  }
  return joined;
}
