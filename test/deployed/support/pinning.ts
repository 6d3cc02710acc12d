// What pins a connection, from "Avoiding pinning an RDS Proxy" in the Aurora guide.
import { nodesOf, parseSql } from '../../../packages/p8ql/sql-parser.ts';

const LONGEST_STATEMENT = 16 * 1024;
const STATEMENTS = {
  VariableSetStmt: 'SET',
  PrepareStmt: 'PREPARE',
  ExecuteStmt: 'EXECUTE',
  DeallocateStmt: 'DEALLOCATE',
  DiscardStmt: 'DISCARD',
  DeclareCursorStmt: 'DECLARE',
  ListenStmt: 'LISTEN',
  LoadStmt: 'LOAD',
};
const FUNCTIONS = /^(set_config|nextval|setval|pg_(try_)?advisory_lock(_shared)?)$/;

/** Why this SQL would pin its connection. As for the proxy, what a routine does inside is out of sight. */
export async function reasonsToPin(sql) {
  if (Buffer.byteLength(sql) > LONGEST_STATEMENT) return ['over 16 KB'];
  return [...nodesOf(await parseSql(sql))].flatMap((node) => {
    const called = node.FuncCall?.funcname.at(-1).String.sval ?? '';
    if (FUNCTIONS.test(called)) return [called];
    if (node.relpersistence === 't' || node.schemaname === 'pg_temp') return ['a temporary object'];
    return Object.keys(STATEMENTS).flatMap((type) => (type in node ? [STATEMENTS[type]] : []));
  });
}
