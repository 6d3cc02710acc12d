import { Failure } from '../values/errors.ts';
import type { Json } from '../values/json.ts';
import { textOf } from '../values/text.ts';
import { encode, membersOf, parseUrl } from './encoding.ts';

const PAST_HOST = /^[^/?#]*\/\/[^/?#]+[/?#]/;
/** Stands for a query value that is left out. No stored text or encoded value can hold it. */
const ABSENT = '\0';

/** Joins an author's text (even positions) and values (odd ones). A value may pick the origin only from `origins`. */
export function fillUrl(parts: Json[], origins: string[] = []): URL {
  const filled = parts.reduce<string>(
    (before, part, at) => before + (at % 2 === 0 ? textOf(part) : place(part, before, textOf(parts[at + 1] ?? ''))),
    '',
  );
  const url = parseUrl(filled);
  if (filled.includes(ABSENT)) {
    const pairs = filled.slice(filled.indexOf('?') + 1).split('&');
    url.search = pairs.filter((pair) => !pair.includes(ABSENT)).join('&');
  }
  const hostIsTemplated = parts.length > 1 && !PAST_HOST.test(textOf(parts[0] ?? ''));
  if (hostIsTemplated && !origins.some((origin) => new URL(origin).origin === url.origin)) {
    throw new Failure(`the URL leads to ${url.origin}, which is not among the step's origins`);
  }
  return url;
}

function place(value: Json, before: string, after: string): string {
  if (before.includes('?')) {
    const name = /[?&]([^?&=]+=)$/.exec(before)?.[1];
    const members = membersOf(value);
    return members.length > 0 ? members.map(encode).join(name ? `&${name}` : ',') : ABSENT;
  }
  // Without its id, DELETE /orders/{{id}} would name every order.
  if (value === null || (value === '' && before.endsWith('/') && /^(?:[/?#]|$)/.test(after))) {
    throw new Failure(`the URL has ${value === null ? 'a null' : 'an empty'} value after "${before}"`);
  }
  // A value that starts the URL is a URL itself, such as a `next` link, and is already encoded.
  if (before === '') return textOf(value);
  const isHost = !PAST_HOST.test(before) && /^[\w.:[\]-]+$/.test(textOf(value));
  return isHost ? textOf(value) : encode(value);
}
