import { scanSql, stringValueOf } from '../../p8ql/sql-parser.ts';
import { Refusal } from '../../values/errors.ts';
import type { Template } from '../compiled.ts';
import { MarkedText } from './marks.ts';
import type { Site } from './site.ts';

/** A value to be bound. */
export interface Place {
  label: string;
  value: Template;
}

export type Word = string | Place;

const STRING_START = /^(?:(?:e|u&)?'|\$)/i;

/** Splits SQL into its tokens, without comments or outer semicolons. */
export async function wordsOf(sql: string, site: Site): Promise<Word[]> {
  const marked = new MarkedText(sql);
  const words: Word[] = [];
  try {
    for (const token of await scanSql(marked.text)) words.push(await wordOf(token, marked, site));
  } catch (error) {
    throw marked.explain(error);
  }
  const isText = (word: Word): boolean => word !== ';';
  return words.slice(words.findIndex(isText), words.findLastIndex(isText) + 1);
}

async function wordOf(token: string, marked: MarkedText, site: Site): Promise<Word> {
  if (/^\$\d/.test(token)) throw new Refusal('invalid', `${token} has no value; write a reference such as {{run.KEY}}`);
  if (!marked.hasMark(token)) return token;
  const label = marked.asWritten(token);
  if (marked.piecesOf(token).length === 1) return { label, value: marked.templateOf(token, site) };
  if (STRING_START.test(token)) return { label, value: marked.templateOf(await stringValueOf(token), site) };
  throw new Refusal('invalid', `${label}: a reference is bound as a value, so it cannot be a name or part of one`);
}
