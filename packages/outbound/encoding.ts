// How values are written into a request, for rest steps and tools alike.

import { Failure } from '../values/errors.ts';
import type { Json } from '../values/json.ts';
import { textOf } from '../values/text.ts';

export const JSON_TYPE = /^\s*[\w.+-]+\/(?:[\w.+-]+\+)?json\s*(?:;|$)/i;
export const FORM_TYPE = /^\s*application\/x-www-form-urlencoded\s*(?:;|$)/i;

/** A value as one piece of a URL, whatever it holds. */
export function encode(value: Json): string {
  return encodeURIComponent(textOf(value).toWellFormed());
}

/** An array's members or the value itself, without nulls. */
export function membersOf(value: Json): Json[] {
  return [value].flat().filter((member) => member !== null);
}

/** Encoded `name=value` pairs: none for null, and one for each member of an array. */
export function pairsOf(name: string, value: Json): string[] {
  return membersOf(value).map((member) => `${encode(name)}=${encode(member)}`);
}

/** Adds encoded pairs, and leaves the query that is there as it was written. */
export function withQuery(url: URL, pairs: string[]): URL {
  if (pairs.length === 0) return url;
  const extended = new URL(url);
  extended.search = [url.search, ...pairs].filter(Boolean).join('&');
  return extended;
}

/** No encoding keeps `.` or `..` from being resolved, which would lead to a path that the author never named. */
export function parseUrl(text: string): URL {
  const [beforeQuery = ''] = text.split(/[?#]/, 1);
  if (/[/\\](?:\.|%2e){1,2}(?:[/\\]|$)/i.test(beforeQuery)) {
    throw new Failure('"." and ".." cannot be a segment of a URL\'s path');
  }
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new Failure(`${JSON.stringify(beforeQuery.slice(0, 200))} is not an http or https URL`);
  }
  return new URL(text);
}
