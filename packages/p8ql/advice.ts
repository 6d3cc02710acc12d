// Models write P8QL and have only the message to go on, so each one says what to write instead.
import { distance } from 'fastest-levenshtein';
import { MODE_NAMES, MODES, MODIFIERS, type Mode, type Modifier } from './modes.ts';
import type { Token } from './tokens.ts';

const LONGEST_QUOTATION = 60;
const STARTS = [...MODE_NAMES, 'FUZZY', 'SELECT', 'WITH'];
const WRITES = 'INSERT UPDATE DELETE MERGE UPSERT CREATE ALTER DROP TRUNCATE GRANT REVOKE COPY'.split(' ');
const SQL_CLAUSES = 'WHERE ORDER GROUP HAVING JOIN OFFSET UNION SELECT'.split(' ');

export function shown({ kind, text }: Token): string {
  if (kind === 'end') return 'the end of the query';
  const short = text.length > LONGEST_QUOTATION ? `${text.slice(0, LONGEST_QUOTATION)}…` : text;
  return kind === 'string' ? `"${short}"` : short;
}

export function withUsage(fault: string, mode: Mode): string {
  return `${fault}; write ${MODES[mode].usage}`;
}

export function badStart(token: Token): string {
  const { kind, keyword } = token;
  if (WRITES.includes(keyword)) {
    return `${keyword} changes data, and P8QL only reads; save records instead, or use a sql step with write: true`;
  }
  if (['SHOW', 'DESCRIBE', 'HELP'].includes(keyword)) return `there is no ${keyword}; write SCHEMA to see what exists`;
  if (keyword === 'SQL') return 'SQL needs no keyword; start with SELECT or WITH';
  const meant = misspelt(keyword, STARTS);
  if (meant) return `${shown(token)} is not a mode; write ${meant}`;
  const fault = kind === 'end' ? 'the query is empty' : `a query cannot start with ${shown(token)}`;
  return `${fault}; start with ${MODE_NAMES.join(', ')} or SELECT. SCHEMA shows how to use each`;
}

/** For a token that stands where a modifier or the end should. */
export function badModifier(token: Token, mode: Mode): string {
  const { kind, text, keyword } = token;
  if (isModifier(keyword)) {
    const owners = MODE_NAMES.filter((name) => MODES[name].modifiers.includes(keyword));
    return `${keyword} goes with ${owners.join(', ')}, not with ${mode}; use one of those, or write ${MODES[mode].usage}`;
  }
  if (SQL_CLAUSES.includes(keyword)) {
    return `${mode} has no ${keyword.replace(/ORDER|GROUP/, '$& BY')}; to filter, sort or join, write SQL: SELECT … FROM entities.TABLE WHERE … ORDER BY …`;
  }
  if (keyword === 'FUZZY') return withUsage('FUZZY goes only before LOOKUP', 'LOOKUP');
  if (STARTS.includes(keyword)) return `${keyword} starts a second query; send one at a time`;
  const meant = misspelt(keyword, MODES[mode].modifiers);
  if (meant) return `${shown(token)} is not a keyword; write ${meant}`;
  if (kind === 'string' && MODES[mode].terms[1] > 1) {
    return withUsage(`${shown(token)} has to follow a comma, before any modifier`, mode);
  }
  if (kind === 'symbol' && text === ',') return withUsage('a modifier takes one value, and no comma follows it', mode);
  return withUsage(`${shown(token)} cannot stand there`, mode);
}

export function isModifier(keyword: string): keyword is Modifier {
  return MODIFIERS.some((modifier) => modifier === keyword);
}

function misspelt(word: string, keywords: string[]): string | undefined {
  return keywords.find((keyword) => Math.abs(word.length - keyword.length) <= 2 && distance(word, keyword) <= 2);
}
