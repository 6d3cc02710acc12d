import { Refusal } from '../values/errors.ts';

export interface Token {
  kind: 'word' | 'string' | 'symbol' | 'end';
  /** For a string, what it holds. */
  text: string;
  /** A word in upper case, and otherwise empty. */
  keyword: string;
}

const BLANK = /(?:[\s\u200b]+|--.*|\/\*[\s\S]*?\*\/)*/y;
const TOKEN =
  /(?<word>[\p{L}\p{N}\p{M}_](?:[\p{L}\p{N}\p{M}_.:/]|-(?!-))*)|(?<string>(["'])(?:(?!\3)[^\\]|\\.|\3\3)*\3)|./suy;
/** JSON's, and one for the other quote. */
const ESCAPES: Record<string, string> = {
  b: '\b',
  f: '\f',
  '/': '/',
  n: '\n',
  r: '\r',
  t: '\t',
  '"': '"',
  "'": "'",
  '\\': '\\',
};
/** Straight after a closing quote, as in 'O'Brien', it shows that the quote was meant as text. */
const LETTER = /\p{L}/uy;
const CURLY_QUOTE = /[\u2018-\u201f«»]/;

/** Reads a token at a time, since what follows SELECT is for Postgres's scanner. */
export class Tokens {
  readonly #text: string;
  #at = 0;
  #ahead: Token | undefined;

  constructor(text: string) {
    this.#text = text;
  }

  peek(): Token {
    this.#ahead ??= this.#read();
    return this.#ahead;
  }

  next(): Token {
    const token = this.peek();
    this.#ahead = undefined;
    return token;
  }

  /** Passes over this symbol or keyword, if it comes next. */
  take(wanted: string): boolean {
    const { kind, text, keyword } = this.peek();
    return (kind === 'symbol' ? text : keyword) === wanted && Boolean(this.next());
  }

  #match(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.#text);
    this.#at += match?.[0].length ?? 0;
    return match;
  }

  #read(): Token {
    this.#match(BLANK);
    const match = this.#match(TOKEN);
    if (!match) return { kind: 'end', text: '', keyword: '' };
    const [text] = match;
    if (match.groups?.word) return { kind: 'word', text, keyword: text.toUpperCase() };
    if (match.groups?.string && !this.#match(LETTER)) return { kind: 'string', text: unquote(text), keyword: '' };
    const [first = ''] = text;
    if (CURLY_QUOTE.test(first)) throw new Refusal('invalid', `${first} is a curly quote; type a plain " in its place`);
    if (first === '"' || first === "'") {
      const fault = text === first ? 'is never closed' : 'closes in the middle of a word';
      throw new Refusal(
        'invalid',
        `a ${first} ${fault}; inside the quotes write \\${first} for ${first}, and \\\\ for \\`,
      );
    }
    return { kind: 'symbol', text, keyword: '' };
  }
}

/** A backslash that starts no escape stands for itself, as in "C:\docs". */
function unquote(quoted: string): string {
  const quote = quoted.charAt(0);
  return quoted.slice(1, -1).replace(/\\u([\da-fA-F]{4})|\\(.)|""|''/gs, (whole, code?: string, character?: string) => {
    if (code) return String.fromCharCode(Number.parseInt(code, 16));
    if (character) return ESCAPES[character] ?? whole;
    return whole.startsWith(quote) ? quote : whole;
  });
}
