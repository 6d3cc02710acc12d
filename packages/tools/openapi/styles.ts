// OpenAPI's ways to write a value into a path, a query, a header or a form.
import { encode, membersOf, pairsOf } from '../../outbound/encoding.ts';
import { isJsonObject, type Json, writeJson } from '../../values/json.ts';
import { textOf } from '../../values/text.ts';
import type { Style } from './http-call.ts';

const DELIMITERS: Record<string, string> = { spaceDelimited: ' ', tabDelimited: '\t', pipeDelimited: '|' };

type Escape = (value: Json) => string;

/** Encoded `name=value` pairs, for a query, a cookie or a form. */
export function styledPairs(name: string, value: Json, { style, explode }: Style): string[] {
  if (value === null) return [];
  if (style === 'json') return pairsOf(name, writeJson(value));
  if (style === 'deepObject') return deepPairs(name, value);
  if (explode && !isJsonObject(value)) return pairsOf(name, value);
  if (explode) return Object.entries(value).flatMap(([key, member]) => pairsOf(key, member));
  const pieces = piecesOf(value, false, encode);
  return pieces.length > 0 ? [`${encode(name)}=${pieces.join(delimiterOf(style, encode))}`] : [];
}

export function pathText(name: string, value: Json, { style, explode }: Style): string {
  if (style === 'matrix') return `;${styledPairs(name, value, { style: 'form', explode }).join(';')}`;
  if (style === 'label') return `.${piecesOf(value, explode, encode).join(explode ? '.' : ',')}`;
  return simpleText(value, { style, explode }, encode);
}

export function simpleText(value: Json, { style, explode }: Style, write: Escape = textOf): string {
  return style === 'json' ? write(writeJson(value)) : piecesOf(value, explode, write).join(delimiterOf(style, write));
}

function delimiterOf(style: string, write: Escape): string {
  return Object.hasOwn(DELIMITERS, style) ? write(DELIMITERS[style] as string) : ',';
}

function piecesOf(value: Json, explode: boolean, write: Escape): string[] {
  if (!isJsonObject(value)) return membersOf(value).map(write);
  return Object.entries(value)
    .filter(([, member]) => member !== null)
    .flatMap(([key, member]) => (explode ? `${write(key)}=${write(member)}` : [write(key), write(member)]));
}

/** The specification stops at one level. Deeper ones follow the convention of Rails, PHP and Stripe: `a[b][0]`. */
function deepPairs(name: string, value: Json): string[] {
  if (!isJsonObject(value) && !Array.isArray(value)) return pairsOf(name, value);
  return Object.entries(value).flatMap(([key, member]) => deepPairs(`${name}[${key}]`, member));
}
