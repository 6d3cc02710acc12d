import { isSafeNumber, LosslessNumber, parse } from 'lossless-json';
import { countLineBreaks, type Issue, messageOf, Refusal } from './errors.ts';
import { LIMITS } from './limits.ts';

/** A number that a double cannot hold, such as the id 9007199254740993, kept as its digits. */
export class ExactNumber extends LosslessNumber {
  toJSON(): object {
    return JSON.rawJSON(this.value);
  }
}

export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** JavaScript writes an integer of 22 digits with an exponent, which is no longer the same id. */
function fitsDouble(digits: string): boolean {
  return isSafeNumber(digits) && !/^-?\d{22,}$/.test(digits);
}

export function numberFrom(digits: string): number | ExactNumber {
  return fitsDouble(digits) ? Number(digits) : new ExactNumber(digits);
}

const MAY_HOLD_LONG_NUMBER = /(?:^|[:,[])\s*-?(?:[\d.]{16}|[\d.]+[eE][-+]?\d{3})/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** JSON.parse, but every digit survives. A reviver that reads each number's source takes twice as long. */
export function parseJson(text: string): Json {
  const value: Json = JSON.parse(text);
  if (!MAY_HOLD_LONG_NUMBER.test(text)) return value;
  let exact = false;
  // A second parse, with each long number as a string, finds where they stand.
  const digits: Json = JSON.parse(
    text.replace(STRING_OR_NUMBER, (token) => {
      if (token.startsWith('"') || fitsDouble(token)) return token;
      exact = true;
      return `"${token}"`;
    }),
  );
  return exact ? withExactNumbers(value, digits) : value;
}

function withExactNumbers(rounded: Json, digits: Json): Json {
  if (typeof rounded === 'number') return typeof digits === 'string' ? new ExactNumber(digits) : rounded;
  if (typeof rounded !== 'object' || rounded === null) return rounded;
  const [target, source] = [rounded as JsonObject, digits as JsonObject];
  for (const key of Object.keys(target)) target[key] = withExactNumbers(target[key] as Json, source[key] as Json);
  return rounded;
}

/** Parses JSON from outside, within the nesting limit. `what` names it in the refusal, as in "the body". */
export function readJson(text: string, what: string): Json {
  checkNesting(text, what);
  try {
    return parseJson(text);
  } catch {
    throw Refusal.of([syntaxIssue(text, what)]);
  }
}

/** V8 quotes the text around a fault, which may be a secret, and often gives no position. So a second parser finds it. */
function syntaxIssue(text: string, what: string): Issue {
  let complaint = '';
  try {
    parse(text, undefined, { onDuplicateKey: () => undefined });
  } catch (error) {
    complaint = messageOf(error);
  }
  const reason = /^Invalid [a-z ]*[a-z]|^.*? expected|^Expected end of input/.exec(complaint)?.[0] ?? 'a syntax error';
  const position = Number(/\d+$/.exec(complaint)?.[0] ?? text.length);
  const line = 1 + countLineBreaks(text.slice(0, Math.min(position, text.trimEnd().length)));
  return { line, message: `${what} is not valid JSON (${reason.toLowerCase()})` };
}

/** An exponent up to this is no longer written out than a double's own digits. */
const HARMLESS_EXPONENT = 20;
const EXPONENT = /[-+]?\d+/y;

/** Refuses JSON text that is too deep, or that would swell when stored, since Postgres writes 1e9000 out in full. */
export function checkNesting(text: string, what: string): void {
  let zeros = 0;
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (inString) {
      if (character === '\\') at++;
      else if (character === '"') inString = false;
    } else if (character === '"') inString = true;
    else if (character === ']' || character === '}') depth--;
    else if ((character === '[' || character === '{') && ++depth > LIMITS.nesting) {
      throw new Refusal('invalid', `${what} is nested deeper than the limit of ${LIMITS.nesting} levels`);
    } else if (character === 'e' || character === 'E') {
      EXPONENT.lastIndex = at + 1;
      const exponent = Math.abs(Number(EXPONENT.exec(text)?.[0] ?? 0));
      if (exponent > HARMLESS_EXPONENT) zeros += exponent;
      if (zeros > LIMITS.resultBytes) {
        throw new Refusal(
          'too_large',
          `${what} holds numbers whose exponents add more than the limit of 1 MB of digits`,
        );
      }
    }
  }
}

const UNSTORABLE_ESCAPE = /\\\\|\\u(?:0000|d[89a-f][0-9a-f]{2})/g;

/** JSON that Postgres can store: every digit is kept, and U+0000 and lone surrogates become U+FFFD, in keys too. */
export function writeJson(value: unknown, indent?: number): string {
  const text = JSON.stringify(value, undefined, indent) ?? 'null';
  return text.includes('\\u')
    ? text.replace(UNSTORABLE_ESCAPE, (found) => (found === '\\\\' ? found : '\uFFFD'))
    : text;
}

/** The same repair as `writeJson`, for text that is stored as it is. */
export function storableText(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

/** A copy with plain numbers only, for code that cannot take an `ExactNumber`, such as a validator. */
export function approximate(value: unknown): unknown {
  if (value instanceof ExactNumber) return Number(value.value);
  if (Array.isArray(value)) return value.map(approximate);
  if (!isJsonObject(value) || value instanceof Date) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, approximate(member)]));
}
