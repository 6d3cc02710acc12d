// The allow-list that SQL from an author, a user or a model passes before it runs. Row-level security decides which
// rows it sees; this keeps it from what policies do not cover, such as settings, locks and the catalogue.
import { Refusal } from '../values/errors.ts';
import { HARMLESS_FUNCTIONS, isCatalogueType, isUnsafeAsField, P8_READS, P8_WRITES } from './sql-functions.ts';
import { nodesOf, parseSql, type SqlNode, scanSql } from './sql-parser.ts';

export interface SqlRules {
  write?: boolean;
  /** Tables outside the product's schemas that may be used, as `schema.table`. */
  tables?: string[];
  /** How many of `$1`, `$2`… will be given a value. */
  parameters?: number;
}

export interface CheckedSql {
  tree: SqlNode;
  /** False for a write without RETURNING. */
  returnsRows: boolean;
}

const SCHEMAS = ['entities', 'p8'];
const WRITES = ['InsertStmt', 'UpdateStmt', 'DeleteStmt', 'MergeStmt'];
const NEEDS_WRITE = 'which only a sql step with {statement, write: true} may do';

/** Throws a `Refusal` that says what is not allowed. */
export async function checkSql(sql: string, rules: SqlRules = {}): Promise<CheckedSql> {
  return checkStatements(await parseSql(sql), rules);
}

/** Checks a read but for its tables, and gives those as `schema.table`, for the database to hold against its own list. */
export async function checkRead(sql: string): Promise<string[]> {
  // For its refusal of curly quotes, which would otherwise come back as an unknown column.
  await scanSql(sql);
  const statements = await parseSql(sql);
  const nodes = [...nodesOf(statements)];
  const subqueries = new Set(nodes.map(({ ctename }) => ctename));
  const named = nodes.filter(({ schemaname, relname }) => relname && (schemaname || !subqueries.has(relname)));
  const tables = [...new Set(named.map(({ schemaname = 'entities', relname }) => `${schemaname}.${relname}`))];
  checkStatements(statements, { tables });
  return tables;
}

function checkStatements([tree, ...others]: SqlNode[], rules: SqlRules): CheckedSql {
  if (!tree || others.length > 0)
    refuse(`there must be exactly one SQL statement, not ${tree ? others.length + 1 : 0}`);
  for (const node of nodesOf(tree)) {
    checkClauses(node, rules);
    checkNames(node, rules);
  }
  const [statement] = Object.values(tree) as [SqlNode];
  return { tree, returnsRows: 'SelectStmt' in tree || 'returningClause' in statement };
}

function checkClauses(node: SqlNode, { write, parameters = 0 }: SqlRules): void {
  const statement = Object.keys(node).find((key) => /^[A-Z]\w*Stmt$/.test(key) && key !== 'SelectStmt');
  if (statement && !WRITES.includes(statement)) {
    refuse('only SELECT, VALUES and WITH are allowed, and with write: true also INSERT, UPDATE, DELETE and MERGE');
  }
  if (statement && !write) refuse(`${statement.replace('Stmt', '').toUpperCase()} changes data, ${NEEDS_WRITE}`);
  if (node.lockingClause && !write) refuse(`FOR UPDATE and FOR SHARE lock rows, ${NEEDS_WRITE}`);
  if (node.intoClause) refuse('SELECT INTO makes a table, which is not allowed');
  if (node.CurrentOfExpr) refuse('WHERE CURRENT OF is not allowed');
  const parameter = node.ParamRef && (node.ParamRef.number ?? 0);
  if (parameter !== undefined && (parameter < 1 || parameter > parameters)) refuse(`$${parameter} has no value`);
}

function checkNames(node: SqlNode, rules: SqlRules): void {
  if (node.relname)
    checkRelation(
      [node.catalogname, node.schemaname, node.relname].flatMap((part) => part ?? []),
      rules,
    );
  if (node.FuncCall) checkFunction(textsOf(node.FuncCall.funcname), rules);
  if (node.names) checkType(textsOf(node.names), rules);

  const operator = textsOf(node.A_Expr?.name ?? node.operName ?? node.useOp);
  if (operator.length > 1 && !builtIn(operator)) refuse(`the operator ${operator.join('.')} is not allowed`);

  const field = textsOf(node.A_Indirection?.indirection ?? node.ColumnRef?.fields?.slice(1)).find(isUnsafeAsField);
  if (field)
    refuse(`.${field} is not allowed, as it can call a function; write a column of that name without its table`);
}

function checkRelation(name: string[], rules: SqlRules): void {
  // The search path reaches the catalogue, where every name starts with pg_.
  if (name.length === 1 ? !name[0]?.startsWith('pg_') : isOurs(name, rules)) return;
  refuse(`the table ${name.join('.')} is not allowed; use those in entities and p8, or one that is opened to steps`);
}

function checkFunction(name: string[], { write }: SqlRules): void {
  const written = name.join('.');
  if (HARMLESS_FUNCTIONS.has(builtIn(name) ?? '') || (name.length === 2 && P8_READS.includes(written))) return;
  if (name.length !== 2 || !P8_WRITES.includes(written)) refuse(`the function ${written} is not allowed`);
  if (!write) refuse(`${written} changes data, ${NEEDS_WRITE}`);
}

function checkType(name: string[], rules: SqlRules): void {
  const type = builtIn(name);
  if (type ? isCatalogueType(type) : !isOurs(name, rules)) refuse(`the type ${name.join('.')} is not allowed`);
}

function isOurs(name: string[], { tables = [] }: SqlRules): boolean {
  return name.length === 2 && (SCHEMAS.includes(name[0] ?? '') || tables.includes(name.join('.')));
}

/** The bare name of something that is unqualified, or in pg_catalog. */
function builtIn(name: string[]): string | undefined {
  return name.length === 1 || (name.length === 2 && name[0] === 'pg_catalog') ? name.at(-1) : undefined;
}

function textsOf(nodes: SqlNode[] = []): string[] {
  return nodes.flatMap((node) => node.String?.sval ?? []);
}

function refuse(message: string): never {
  throw new Refusal('invalid', message);
}
