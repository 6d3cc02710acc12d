import { type CheckedSql, checkSql, type SqlRules } from '../../p8ql/check-sql.ts';
import { nodesOf, parseSql } from '../../p8ql/sql-parser.ts';
import { Refusal } from '../../values/errors.ts';
import type { Statement } from '../compiled.ts';
import { arrayTemplate } from '../template.ts';
import type { Site } from './site.ts';
import { type Place, type Word, wordsOf } from './sql-words.ts';

const ARITHMETIC = ['+', '-', '*', '/', '%', '^'];
const RUN_FACT_TYPES: Record<string, string> = { id: 'uuid', scheduled_at: 'timestamptz' };

export function compileStatement(sql: string, site: Site, write = false): Promise<Statement> {
  return reporting(site, async () => bind(await wordsOf(sql, site), site, write));
}

/** A statement that selects one row when the condition is true. */
export function compileCondition(condition: string | boolean, site: Site): Promise<Statement> {
  return reporting(site, async () => {
    const words = await wordsOf(String(condition), site);
    if (!isOneExpression(words)) throw new Refusal('invalid', 'must be a single SQL condition, such as {{run.n}} > 0');
    return bind(['select where (', ...words, ')'], site, false);
  });
}

async function reporting(site: Site, compile: () => Promise<Statement>): Promise<Statement> {
  try {
    return await compile();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    site.report(error.message);
    return { text: '', values: [], types: [], write: false, has_rows: false };
  }
}

/** Whether the words stay inside the parentheses that are put around them. */
function isOneExpression(words: Word[]): boolean {
  let depth = 0;
  for (const word of words) {
    if (word === '(' || word === '[') depth++;
    if (word === ')' || word === ']') depth--;
    if (depth < 0 || word === ';' || (word === ',' && depth === 0)) return false;
  }
  return depth === 0 && words.length > 0;
}

async function bind(words: Word[], site: Site, write: boolean): Promise<Statement> {
  const places = words.filter((word) => typeof word !== 'string');
  const { tree, returnsRows } = await check(words, {
    write,
    tables: site.context.tables,
    parameters: places.length,
  }).catch((error) => {
    throw misplaced(error, places) ?? error;
  });
  checkSorting(tree, places);
  const escaped = words.map((word) => (typeof word === 'string' ? word.replaceAll('%', '%%') : word));
  return {
    text: spell(escaped, (no) => `%${no}$s`) + (returnsRows ? '' : ' returning 1'),
    values: arrayTemplate(places.map(({ value }) => value)),
    types: typeHints(tree, places),
    write,
    has_rows: returnsRows,
  };
}

/**
 * The engine puts parentheses round each place, so that is the form to check: libpg-query reads `nextval $1` as a typed
 * literal, but it would run as a call. The bare form has to parse too, or `IN {{…}}` would pass as a list of one.
 */
async function check(words: Word[], rules: SqlRules): Promise<CheckedSql> {
  await parseSql(spell(words, (no) => `$${no}`));
  return checkSql(
    spell(words, (no) => `($${no})`),
    rules,
  );
}

function spell(words: Word[], place: (no: number) => string): string {
  let places = 0;
  return words.map((word) => (typeof word === 'string' ? word : place(++places))).join(' ');
}

function misplaced({ message }: Error, places: Place[]): Refusal | undefined {
  const place = places[Number(/^syntax error at or near "\$(\d+)"/.exec(message)?.[1]) - 1];
  if (!place) return undefined;
  return new Refusal(
    'invalid',
    `${place.label} is bound as a value, and none can stand there. It cannot be a name or a keyword; for a list write = any({{…}}), and for a typed literal '{{…}}'::interval`,
  );
}

/** Postgres accepts `ORDER BY $1`, and sorts by a constant. */
function checkSorting(tree: CheckedSql['tree'], places: Place[]): void {
  for (const { SortBy } of nodesOf(tree)) {
    const place = places[(SortBy?.node?.ParamRef?.number ?? 0) - 1];
    if (place)
      throw new Refusal('invalid', `${place.label} is bound as a value, so choose the column to sort by with CASE`);
  }
}

/** Types for the places whose surroundings leave Postgres a choice. */
function typeHints(tree: CheckedSql['tree'], places: Place[]): (string | null)[] {
  const types = places.map(typeOfRunFact);
  for (const { A_Expr: operation, FuncCall: call } of nodesOf(tree)) {
    const name = (operation?.name ?? call?.funcname)?.at(-1)?.String?.sval ?? '';
    const operands = call?.args ?? [operation?.lexpr, operation?.rexpr].filter((operand) => operand !== undefined);
    const indexes = operands.map(({ ParamRef }) => (ParamRef?.number ?? 0) - 1);
    if (!indexes.every((index) => types[index] === null)) continue;
    const type = ARITHMETIC.includes(name) ? 'numeric' : /^to_jsonb?$/.test(name) ? 'text' : null;
    for (const index of indexes) types[index] = type;
  }
  return types;
}

/** In quotes, it takes the type of its place as any string does. */
function typeOfRunFact({ label, value: [first] }: Place): string | null {
  if (!label.startsWith('{{')) return null;
  return (typeof first === 'object' && first.source === 'run' && RUN_FACT_TYPES[first.path.join()]) || null;
}
