import { parseJson } from '../values/json.ts';

type Span = [start: number, end: number];

interface Escaping {
  /** Captures one escaped character. */
  pattern: RegExp;
  decode(escaped: string): string;
}

const IN_JSON: Escaping = {
  pattern: /(\\u[\da-fA-F]{4}|\\["\\/bfnrt])/,
  decode: (escaped) => parseJson(`"${escaped}"`) as string,
};
const IN_URL: Escaping = {
  pattern: /(%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3})/i,
  decode: (escaped) => Buffer.from(escaped.replaceAll('%', ''), 'hex').toString(),
};
/** From the outside in. A URL in another's query string is escaped once more. */
const LAYERS = [IN_JSON, IN_URL, IN_URL, IN_URL];

/**
 * Takes a secret out of text, also where it is spelled with JSON or URL escapes. No pattern is made from the secret:
 * a long one would not compile, and the error would quote it.
 */
export function redact(text: string, secret: string): string {
  const spellings = [...new Set([secret, secret.replaceAll(' ', '+')])];
  const spans = spellings.flatMap((spelling) => spansOf(spelling, text, LAYERS)).sort(([a], [b]) => a - b);
  let redacted = '';
  let done = 0;
  for (const [start, end] of spans) {
    if (start >= done) redacted += `${text.slice(done, start)}[redacted]`;
    done = Math.max(done, end);
  }
  return redacted + text.slice(done);
}

function spansOf(secret: string, text: string, [escaping, ...inner]: Escaping[]): Span[] {
  const spans: Span[] = [];
  for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
    spans.push([at, at + secret.length]);
  }
  if (!escaping) return spans;

  // Odd pieces are escapes.
  const pieces = text.split(escaping.pattern);
  const decoded = pieces.map((piece, index) => (index % 2 ? escaping.decode(piece) : piece));
  const hidden = spansOf(secret, decoded.join(''), inner);
  if (hidden.length === 0) return spans;
  const offsets = offsetsIn(pieces, decoded);
  return spans.concat(hidden.map((span) => span.map((at) => offsets[at] ?? text.length) as Span));
}

/** For each character of the decoded pieces, where it stood before. */
function offsetsIn(pieces: string[], decoded: string[]): number[] {
  const offsets: number[] = [];
  let start = 0;
  for (const [index, piece] of pieces.entries()) {
    for (let at = 0; at < (decoded[index]?.length ?? 0); at++) offsets.push(start + at);
    start += piece.length;
  }
  return offsets;
}
