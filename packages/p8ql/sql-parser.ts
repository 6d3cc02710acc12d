// Postgres's own scanner and parser, as WebAssembly. It is loaded on first use, which keeps cold starts short.
import type { ParseResult } from 'libpg-query';
import { Refusal } from '../values/errors.ts';
import { LIMITS } from '../values/limits.ts';

/** Far more than people write, and far less than would exhaust the stack of Postgres or PGlite. */
const DEEPEST_TREE = 1000;
const LONGEST_MESSAGE = 200;
/** Outside quotes, Postgres would take what a word processor leaves behind for part of a name. */
const PASTED_CHARACTER = /^[^'"$]*?([\u00a0\u200b\u2018\u2019\u201c\u201d\ufeff])/;
const TOO_DEEP = 'the SQL is nested too deeply, or chains too many operators';

/**
 * An object in a parse tree, with the members that we read. A node is wrapped as `{Type: {…}}` only where several
 * types can stand, so relations and type names are known by their members.
 */
export interface SqlNode {
  [member: string]: unknown;
  String?: { sval?: string };
  A_Const?: { sval?: { sval?: string } };
  A_Expr?: { name?: SqlNode[]; lexpr?: SqlNode; rexpr?: SqlNode };
  A_Indirection?: { indirection?: SqlNode[] };
  ColumnRef?: { fields?: SqlNode[] };
  FuncCall?: { funcname?: SqlNode[]; args?: SqlNode[] };
  ParamRef?: { number?: number };
  SortBy?: { node?: SqlNode };
  operName?: SqlNode[];
  useOp?: SqlNode[];
  /** Of a type. */
  names?: SqlNode[];
  catalogname?: string;
  schemaname?: string;
  relname?: string;
  ctename?: string;
}

export async function parseSql(sql: string): Promise<SqlNode[]> {
  const { parse } = await parserFor(sql);
  const { stmts = [] }: ParseResult = await parse(`${sql} `).catch(refuse);
  return stmts.map(({ stmt }) => stmt as SqlNode);
}

/** The text of each token that is not a comment. */
export async function scanSql(sql: string): Promise<string[]> {
  const { scan } = await parserFor(sql);
  const { tokens } = await scan(`${sql} `).catch(refuse);
  const words = tokens.map(({ text }) => text).filter((text) => !/^(--|\/\*)/.test(text));
  const pasted = words.map((word) => PASTED_CHARACTER.exec(word)?.[1]).find(Boolean);
  if (!pasted) return words;
  const code = pasted.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  throw new Refusal('invalid', `the SQL holds U+${code}, a curly quote or a special space; type a plain one`);
}

/** What a string constant holds, however it is quoted. */
export async function stringValueOf(constant: string): Promise<string> {
  const nodes = [...nodesOf(await parseSql(`select ${constant}`))];
  return nodes.find(({ A_Const }) => A_Const)?.A_Const?.sval?.sval ?? '';
}

/** Every object in a tree, outermost first. It does not recurse, so that depth cannot overflow the stack. */
export function* nodesOf(tree: SqlNode | SqlNode[]): Generator<SqlNode> {
  let level = [tree].flat();
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > DEEPEST_TREE) throw new Refusal('invalid', TOO_DEEP);
    yield* level;
    level = level
      .flatMap((node) => Object.values(node).flat())
      .filter((member): member is SqlNode => typeof member === 'object' && member !== null);
  }
}

function parserFor(sql: string): Promise<typeof import('libpg-query')> {
  if (sql.length <= LIMITS.queryCharacters) return import('libpg-query');
  throw new Refusal('too_large', `the SQL is longer than the limit of ${LIMITS.queryCharacters} characters`);
}

function refuse({ message }: Error): never {
  const tooDeep = /^(stack depth limit|memory exhausted)/.test(message);
  throw new Refusal('invalid', tooDeep ? TOO_DEEP : message.slice(0, LONGEST_MESSAGE));
}
