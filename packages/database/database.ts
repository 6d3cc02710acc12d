import { type Json, parseJson, storableText, writeJson } from '../values/json.ts';
import { translateError, wasRolledBack } from './errors.ts';
import { Gathering } from './gathering.ts';
import { keyOf, type Shape, statementFor } from './statements.ts';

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

export interface CallOptions {
  /**
   * It may share a statement and a commit with like calls that arrive with it, whoever makes them. Only for a routine
   * that is quick and runs no user's SQL. If one of them fails or meets a lock, each is made again alone.
   */
  shared?: boolean;
}

/** Calls routines of the schema `p8_core`. Each call happens whole or not at all. */
export interface Routines {
  /** `call('get_run', { runId })` runs `p8_core.get_run(_run_id => $1)`. Objects and arrays travel as JSON. */
  call<Result = Json>(routine: string, args?: Arguments, options?: CallOptions): Promise<Result>;
}

/** A user's id, or routines that already run as someone. */
export type Actor = string | Routines;

type Parameters = (string | null)[];
type Seal = [routine: string, who: string];

interface SharedCall {
  parameters: Parameters;
  settle(value: Row[string] | Promise<Row[string]>): void;
}

const MOST_SHARED_CALLS = 16;
/** A larger call gains nothing from sharing a round trip, and would hold up the others. */
const MOST_SHARED_CHARACTERS = 40_000;

export class Database implements Routines {
  readonly driver: Driver;
  readonly #gatherings = new Map<string, Gathering<SharedCall>>();

  constructor(driver: Driver) {
    this.driver = driver;
  }

  call<Result = Json>(routine: string, args?: Arguments, options?: CallOptions): Promise<Result> {
    return this.#run(routine, args, options);
  }

  /** The same routines, run as this user and under their row-level security. */
  as(user: Actor): Routines {
    if (typeof user !== 'string') return user;
    return { call: (routine, args, options) => this.#run(routine, args, options, ['act_as', user]) };
  }

  /** The same, as the user of a key. Each call is refused unless the key is still good. */
  withKey(keyHash: string): Routines {
    return { call: (routine, args, options) => this.#run(routine, args, options, ['act_as_key', keyHash]) };
  }

  close(): Promise<void> {
    return this.driver.close();
  }

  async #run<Result>(routine: string, args: Arguments = {}, options?: CallOptions, seal?: Seal): Promise<Result> {
    const given = Object.entries(args).filter(([, value]) => value !== undefined);
    const parameters = given.map(([, value]) => encode(value));
    if (seal) parameters.push(seal[1]);
    const shape = { routine, names: given.map(([name]) => name), sealing: seal?.[0] };
    const shared = options?.shared && parameters.every((text) => (text?.length ?? 0) < MOST_SHARED_CHARACTERS);
    try {
      const value = await (shared ? this.#share(shape, parameters) : this.#sendAlone(shape, parameters));
      return parseJson(value ?? 'null') as Result;
    } catch (error) {
      throw translateError(error);
    }
  }

  #share(shape: Shape, parameters: Parameters): Promise<Row[string]> {
    const gathering = this.#gatherings.getOrInsertComputed(
      keyOf(shape),
      () => new Gathering(MOST_SHARED_CALLS, (calls) => this.#sendTogether(shape, calls)),
    );
    return new Promise((settle) => gathering.add({ parameters, settle }));
  }

  async #sendAlone(shape: Shape, parameters: Parameters): Promise<Row[string]> {
    const [row] = await this.driver.query(statementFor(shape, 1), parameters);
    return row?.value_0 ?? null;
  }

  async #sendTogether(shape: Shape, calls: SharedCall[]): Promise<void> {
    try {
      const all = calls.flatMap(({ parameters }) => parameters);
      const [row] = await this.driver.query(statementFor(shape, calls.length), all);
      for (const [place, { settle }] of calls.entries()) settle(row?.[`value_${place}`] ?? null);
    } catch (error) {
      const again = calls.length > 1 && wasRolledBack(error);
      for (const { parameters, settle } of calls)
        settle(again ? this.#sendAlone(shape, parameters) : Promise.reject(error));
    }
  }
}

function encode(value: unknown): string | null {
  if (value === null) return null;
  return typeof value === 'string' ? storableText(value) : writeJson(value);
}
