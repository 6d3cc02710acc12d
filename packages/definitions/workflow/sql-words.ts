import { scanSql, stringValueOf } from '../../p8ql/sql-parser.ts';
import { Refusal } from '../../values/errors.ts';
import type { Template } from '../compiled.ts';
import { type Piece, parseTemplate, stringTemplate } from '../template.ts';
import type { Site } from './site.ts';

/** A value to be bound. */
export interface Place {
  label: string;
  value: Template;
}

export type Word = string | Place;

/** A stray `{{` in a comment is no fault, so parsing has to go on past some. */
const MOST_STRAY_BRACES = 100;
const STRING_START = /^(?:(?:e|u&)?'|\$)/i;

/**
 * Splits SQL into its tokens, without comments or outer semicolons. Each `{{…}}` is first swapped for a marker that
 * reads as a name, so that Postgres's own scanner says whether it is in a comment, a string or an expression.
 */
export async function wordsOf(sql: string, site: Site): Promise<Word[]> {
  const pieces = parseTemplate(sql, MOST_STRAY_BRACES);
  const faults = pieces.filter(isFault);
  if (faults[0] && faults.length === MOST_STRAY_BRACES) throw new Refusal('invalid', faults[0].fault);
  const mark = `p${crypto.randomUUID().slice(-12)}_`;
  const marker = new RegExp(`${mark}(\\d+)_`);
  const unmark = (text: string): Piece[] =>
    text.split(marker).flatMap((part, at) => (at % 2 ? pieces[Number(part)] : part) || []);
  const asWritten = (text: string): string => unmark(text).map(labelOf).join('');

  async function wordOf(token: string): Promise<Word> {
    if (/^\$\d/.test(token))
      throw new Refusal('invalid', `${token} has no value; write a reference such as {{run.KEY}}`);
    if (!token.includes(mark)) return token;
    const parts = unmark(token);
    const stray = parts.find(isFault);
    if (stray) throw new Refusal('invalid', stray.fault);
    const label = asWritten(token);
    if (parts.length === 1) return { label, value: stringTemplate(parts, site) };
    if (STRING_START.test(token)) return { label, value: stringTemplate(unmark(await stringValueOf(token)), site) };
    throw new Refusal('invalid', `${label}: a reference is bound as a value, so it cannot be a name or part of one`);
  }

  const words: Word[] = [];
  try {
    const marked = pieces.map((piece, at) => (typeof piece === 'string' ? piece : `${mark}${at}_`)).join('');
    for (const token of await scanSql(marked)) words.push(await wordOf(token));
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(error.kind, asWritten(error.message)) : error;
  }
  const isText = (word: Word): boolean => word !== ';';
  return words.slice(words.findIndex(isText), words.findLastIndex(isText) + 1);
}

function isFault(piece: Piece): piece is { fault: string } {
  return typeof piece === 'object' && 'fault' in piece;
}

function labelOf(piece: Piece): string {
  if (typeof piece === 'string') return piece;
  return 'label' in piece ? piece.label : '{{';
}
