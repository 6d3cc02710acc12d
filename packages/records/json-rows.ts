// An array of objects, one object and JSON Lines are all read the same way: find where each object ends, and parse it.
import { Refusal } from '../values/errors.ts';
import { isJsonObject, type JsonObject, readJson } from '../values/json.ts';
import { LIMITS } from '../values/limits.ts';
import type { Entity } from './entity.ts';
import { type Row, refuseLine, refuseSize } from './row.ts';
import type { Text } from './text.ts';

/** Where we are between objects, and where each character that may come next leads. */
type Place = 'outside' | 'opened' | 'afterRecord' | 'afterComma';
const GRAMMAR: Record<Place, { next: Record<string, Place>; expected: string }> = {
  outside: { next: { '{': 'outside', '[': 'opened' }, expected: 'a record, as a JSON object, or an array of them' },
  opened: { next: { '{': 'afterRecord', ']': 'outside' }, expected: 'a record, as a JSON object' },
  afterRecord: { next: { ',': 'afterComma', ']': 'outside' }, expected: 'a comma or the "]" that ends the array' },
  afterComma: { next: { '{': 'afterRecord' }, expected: 'a record, as a JSON object, after the comma' },
};

interface Span {
  line: number;
  position?: number;
  text: string;
  /** How many members it spells out. */
  members: number;
}

class Splitter {
  #place: Place = 'outside';
  #line = 1;
  #position = 0;
  #span: Span | undefined;
  #depth = 0;
  #inString = false;
  #escaped = false;

  *split(piece: string): Generator<Span> {
    let start = 0;
    for (let at = 0; at < piece.length; at++) {
      const character = piece[at] as string;
      if (character === '\n' || character === '\r') {
        if (this.#inString) refuseLine(this.#line, 'not valid JSON: a string is not closed; write a line break as \\n');
        if (character === '\r' || piece[at - 1] !== '\r') this.#line++;
      } else if (!this.#span) {
        this.#between(character);
        start = at;
      } else if (this.#closes(character, this.#span)) {
        yield { ...this.#span, text: this.#span.text + piece.slice(start, at + 1) };
        this.#span = undefined;
      }
    }
    if (!this.#span) return;
    this.#span.text += piece.slice(start);
    if (this.#span.text.length > LIMITS.recordBytes) refuseSize(this.#span.line, '; is its "}" missing?');
  }

  end(): void {
    if (this.#span) refuseLine(this.#span.line, 'not valid JSON: the record that starts here is never closed');
    if (this.#place !== 'outside') this.#refuse();
  }

  #between(character: string): void {
    if (character === ' ' || character === '\t') return;
    this.#place = GRAMMAR[this.#place].next[character] ?? this.#refuse();
    if (character !== '{') return;
    const position = this.#place === 'outside' ? undefined : ++this.#position;
    this.#span = { line: this.#line, position, text: '', members: 0 };
    this.#depth = 1;
  }

  #closes(character: string, span: Span): boolean {
    if (this.#escaped) this.#escaped = false;
    else if (character === '"') this.#inString = !this.#inString;
    else if (this.#inString) this.#escaped = character === '\\';
    else if (character === '{') this.#depth++;
    else if (character === '}') this.#depth--;
    else if (character === ':' && this.#depth === 1) span.members++;
    return this.#depth === 0;
  }

  #refuse(): never {
    const after = this.#place === 'outside' || this.#position === 0 ? '' : ` (after record ${this.#position})`;
    return refuseLine(this.#line, `expected ${GRAMMAR[this.#place].expected}${after}`);
  }
}

export async function* jsonRows(text: Text, entity: Entity): AsyncGenerator<Row> {
  const splitter = new Splitter();
  const mayBePage = !entity.columns.some(({ name }) => name === 'next');
  for await (const piece of text) {
    for (const span of splitter.split(piece)) {
      const row = parseSpan(span);
      const items = mayBePage && itemsOfPage(row.record);
      if (items) yield* items.map((record, index) => ({ line: row.line, position: index + 1, record }));
      else yield row;
    }
  }
  splitter.end();
}

function parseSpan({ line, position, text, members }: Span): Row {
  try {
    const record = readJson(text, 'the record') as JsonObject;
    if (Object.keys(record).length === members) return { line, position, record };
    return { line, position, record, issues: [{ message: 'the record has the same field twice; keep one' }] };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const [issue = { message: error.message, line: 1 }] = error.issues;
    return { line, position, record: {}, issues: [{ ...issue, line: line + (issue.line ?? 1) - 1 }] };
  }
}

/** The records in a page that `GET …/records` gave. */
function itemsOfPage(value: JsonObject): JsonObject[] | undefined {
  const { items, next } = value;
  const isPage = next !== undefined && Array.isArray(items) && Object.keys(value).length === 2;
  return isPage && items.every(isJsonObject) ? items : undefined;
}
