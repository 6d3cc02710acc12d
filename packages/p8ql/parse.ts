import { Refusal } from '../values/errors.ts';
import { LIMITS } from '../values/limits.ts';
import { badModifier, badStart, isModifier, shown, withUsage } from './advice.ts';
import { MODE_NAMES, MODES, type Mode, type ModeQuery, type Modifier, type Query } from './modes.ts';
import { type Token, Tokens } from './tokens.ts';

/** Whether text holds a step's reference, whose value is not known yet. */
type IsBound = (text: string) => boolean;

/** Fits an SQL integer, so that the mode's routine can say what its own limit is. */
const LARGEST_COUNT = 999_999_999;
const SQL_STARTS = ['SELECT', 'WITH', 'VALUES', 'TABLE', '('];
const FENCED = /^(`{3,6}|~{3,6})(?:[\w-]*[ \t]*\r?\n(?=\s*[^\s`~]))?(.*)\1$|^`(.*)`$/s;

/** Throws a `Refusal` that says what to write instead. SQL is passed on unread. */
export function parseQuery(written: string, isBound: IsBound = () => false): Query {
  if (written.length > LIMITS.queryCharacters) {
    throw new Refusal('too_large', `the query is longer than the limit of ${LIMITS.queryCharacters} characters`);
  }
  const text = withoutFence(written);
  const tokens = new Tokens(text);
  if (SQL_STARTS.some((start) => tokens.take(start))) return { mode: 'SQL', sql: text };

  const fuzzy = tokens.take('FUZZY');
  const first = tokens.next();
  const mode = MODE_NAMES.find((name) => name === first.keyword);
  if (fuzzy && mode !== 'LOOKUP') refuse(withUsage('FUZZY goes only before LOOKUP', 'LOOKUP'));
  if (isBound(first.text))
    refuse(`${first.text} is bound as a value, so write the mode before it, as in LOOKUP ${first.text}`);
  if (!mode) refuse(badStart(first));

  const query: ModeQuery = { mode, ...(fuzzy && { fuzzy }), terms: readTerms(tokens, mode, isBound) };
  readModifiers(tokens, query, isBound);
  checkComplete(query, isBound);
  return query;
}

/** Models put queries in Markdown code. */
export function withoutFence(written: string): string {
  const text = written.trim();
  const [, , block, inline] = FENCED.exec(text) ?? [];
  return block ?? inline ?? text;
}

function readTerms(tokens: Tokens, mode: Mode, isBound: IsBound): string[] {
  const terms: string[] = [];
  if (mode === 'SCHEMA' && (endsHere(tokens.peek()) || isModifier(tokens.peek().keyword))) return terms;
  do {
    const token = tokens.next();
    if (token.kind !== 'string' && !isBound(token.text)) refuse(unquoted(token, tokens, mode));
    if (!token.text.trim()) refuse(withUsage('there is nothing between the quotes', mode));
    terms.push(token.text);
  } while (tokens.take(','));
  return terms;
}

function unquoted(first: Token, tokens: Tokens, mode: Mode): string {
  const isPart = ({ kind, keyword }: Token): boolean => kind === 'word' && !isModifier(keyword);
  if (first.keyword === 'FUZZY') return badModifier(first, mode);
  if (!isPart(first)) return withUsage(`${mode} needs text in quotes before ${shown(first)}`, mode);
  const words = [first.text];
  while (isPart(tokens.peek())) words.push(tokens.next().text);
  const text = shown({ ...first, text: words.join(' ') });
  return `${text} needs quotes; write ${mode} "${text}"`;
}

function readModifiers(tokens: Tokens, query: ModeQuery, isBound: IsBound): void {
  const { mode } = query;
  while (!endsHere(tokens.peek())) {
    const token = tokens.next();
    const modifier = MODES[mode].modifiers.find((known) => known === token.keyword) ?? refuse(badModifier(token, mode));
    const key = modifier.toLowerCase() as Lowercase<Modifier>;
    if (key in query) refuse(`${modifier} is given twice; keep one`);
    const value = tokens.next();
    if (key === 'depth' || key === 'limit') query[key] = isBound(value.text) ? value.text : countOf(value, modifier);
    else if (isName(value, tokens.peek())) query[key] = value.text;
    else refuse(withUsage(`${modifier} needs a name before ${shown(value)}`, mode));
  }
  while (tokens.take(';'));
  if (tokens.peek().kind !== 'end') refuse(`${shown(tokens.peek())} starts a second query; send one at a time`);
}

/** `FROM Type LIMIT 5` names an entity, and `FROM LIMIT 5` does not. */
function isName({ kind, text, keyword }: Token, following: Token): boolean {
  if (isModifier(keyword)) return endsHere(following) || isModifier(following.keyword);
  return kind !== 'symbol' && text.trim() !== '';
}

function countOf(token: Token, modifier: Modifier): number {
  const count = /^\d+$/.test(token.text) ? Number(token.text) : 0;
  if (count < 1) refuse(`${modifier} needs a whole number from 1 before ${shown(token)}; write ${modifier} 2, say`);
  if (modifier === 'LIMIT' && count > LIMITS.queryRows) {
    refuse(
      `LIMIT is at most ${LIMITS.queryRows}; write LIMIT ${LIMITS.queryRows}, or page in SQL with ORDER BY and OFFSET`,
    );
  }
  return Math.min(count, LARGEST_COUNT);
}

function checkComplete({ mode, terms, from }: ModeQuery, isBound: IsBound): void {
  const [least, most] = MODES[mode].terms;
  if (terms.length > most) {
    const others = mode === 'GRAPH' ? ' (RELEVANCE and PATH take several)' : '';
    refuse(withUsage(`${mode} takes one quoted text, not ${terms.length}${others}`, mode));
  }
  // A reference may stand for a list of names.
  if (terms.length < least && !terms.some(isBound)) {
    refuse(withUsage(`${mode} joins two names or more (GRAPH shows what is around one)`, mode));
  }
  if (MODES[mode].modifiers.includes('FROM') && !from) {
    refuse(withUsage(`${mode} needs FROM and an entity (SCHEMA lists them)`, mode));
  }
}

function endsHere({ kind, text }: Token): boolean {
  return kind === 'end' || (kind === 'symbol' && text === ';');
}

function refuse(message: string): never {
  throw new Refusal('invalid', message);
}
