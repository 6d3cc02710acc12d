import { type Json, parseJson, storableText, writeJson } from '../values/json.ts';
import { translateError } from './errors.ts';

export type Row = Record<string, string | null>;

/** What `pg` and PGlite both offer. Parameters go in as text and values come back as text. */
export interface Driver {
  /** False when a statement that overruns cannot be cancelled, only killed with its whole transaction. */
  readonly cancelsStatements: boolean;
  query(sql: string, parameters?: (string | null)[]): Promise<Row[]>;
  /** Only where other clients can connect. Resolves once the signal has aborted. */
  listen?(channel: string, heard: () => void, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

/** One connection with the rights to migrate. */
export interface AdminConnection extends Omit<Driver, 'cancelsStatements'> {
  /** Runs several statements, without parameters. */
  script(sql: string): Promise<void>;
}

export type Arguments = Record<string, unknown>;

/** Calls routines of the schema `p8_core`. Each call is one statement and one transaction. */
export interface Routines {
  /** `call('get_run', { runId })` runs `p8_core.get_run(_run_id => $1)`. Objects and arrays travel as JSON. */
  call<Result = Json>(routine: string, args?: Arguments): Promise<Result>;
}

/** A user's id, or routines that already run as someone. */
export type Actor = string | Routines;

export class Database implements Routines {
  readonly driver: Driver;

  constructor(driver: Driver) {
    this.driver = driver;
  }

  call<Result = Json>(routine: string, args: Arguments = {}): Promise<Result> {
    return this.#run(routine, args);
  }

  /** The same routines, run as this user and under their row-level security. */
  as(user: Actor): Routines {
    if (typeof user !== 'string') return user;
    return { call: (routine, args = {}) => this.#run(routine, args, ['act_as', user]) };
  }

  /** The same, as the user of a key. Each call is refused unless the key is still good. */
  withKey(keyHash: string): Routines {
    return { call: (routine, args = {}) => this.#run(routine, args, ['act_as_key', keyHash]) };
  }

  close(): Promise<void> {
    return this.driver.close();
  }

  async #run<Result>(routine: string, args: Arguments, seal?: [routine: string, who: string]): Promise<Result> {
    const given = Object.entries(args).filter(([, value]) => value !== undefined);
    const parameters = given.map(([, value]) => encode(value));
    if (seal) parameters.push(seal[1]);
    const sql = statementFor(
      routine,
      given.map(([name]) => name),
      seal?.[0],
    );
    try {
      const [row] = await this.driver.query(sql, parameters);
      return parseJson(row?.value ?? 'null') as Result;
    } catch (error) {
      throw translateError(error);
    }
  }
}

const statements = new Map<string, string>();

function statementFor(routine: string, names: string[], sealing = ''): string {
  const key = `${sealing} ${routine} ${names}`;
  let sql = statements.get(key);
  if (sql === undefined) {
    const value = `to_json(p8_core.${routine}(${names.map((name, n) => `${parameterName(name)} => $${n + 1}`).join(', ')}))`;
    // The seal is local to the transaction, so it ends with this statement.
    sql = `select ${sealing ? `case when p8_core.${sealing}($${names.length + 1}) then ${value} end` : value} as value`;
    statements.set(key, sql);
  }
  return sql;
}

function parameterName(name: string): string {
  return `_${name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)}`;
}

function encode(value: unknown): string | null {
  if (value === null) return null;
  return typeof value === 'string' ? storableText(value) : writeJson(value);
}
