// The text of the statements that call routines.

/** What calls have in common that can use one prepared statement. */
export interface Shape {
  routine: string;
  names: string[];
  /** The routine that says who is calling. Its one parameter follows the others. */
  sealing?: string;
}

const statements = new Map<string, string>();

export const keyOf = ({ routine, names, sealing }: Shape): string => `${sealing} ${routine} ${names}`;

/** Makes `count` calls, whose parameters follow one another. Call n's result is the column `value_n`. */
export function statementFor(shape: Shape, count: number): string {
  const key = `${count} ${keyOf(shape)}`;
  let sql = statements.get(key);
  if (sql === undefined) {
    const calls = Array.from({ length: count }, (_, place) => `${expressionFor(shape, place)} as value_${place}`);
    sql = `select ${calls.join(', ')}${count > 1 ? ' where p8_core.wait_briefly()' : ''}`;
    statements.set(key, sql);
  }
  return sql;
}

function expressionFor({ routine, names, sealing }: Shape, place: number): string {
  const first = place * (names.length + (sealing ? 1 : 0)) + 1;
  const value = `to_json(p8_core.${routine}(${names.map((name, n) => `${parameterName(name)} => $${first + n}`).join(', ')}))`;
  // A seal lasts until the next one, or the end of the transaction, which is that of this statement.
  return sealing ? `case when p8_core.${sealing}($${first + names.length}) then ${value} end` : value;
}

function parameterName(name: string): string {
  return `_${name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)}`;
}
