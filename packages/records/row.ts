import { type Issue, Refusal } from '../values/errors.ts';
import type { JsonObject } from '../values/json.ts';
import { LIMITS, megabytes } from '../values/limits.ts';

/** A record as a file gives it, before it is checked against the schema. */
export interface Row {
  /** Where it starts. */
  line: number;
  /** Its place in a JSON array, which may be all on one line. */
  position?: number;
  record: JsonObject;
  /** Why it could not be read, if it could not. */
  issues?: Issue[];
}

export const REPORTED_ISSUES = 20;
const QUOTED_CHARACTERS = 40;

/** A value, short enough for a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > QUOTED_CHARACTERS ? `${text.slice(0, QUOTED_CHARACTERS)}…` : text);
}

export function refuseLine(line: number, message: string): never {
  throw Refusal.of([{ line, message }]);
}

export function refuseSize(line: number, hint = ''): never {
  const message = `the record is larger than the limit of ${megabytes(LIMITS.recordBytes)}${hint}`;
  throw Refusal.of([{ line, message }], 'too_large');
}

/** A cell that does not convert. The message follows its value, as in `"x" is not a number`. */
export class BadCell extends Error {}
