import type { Routines } from '../database/database.ts';
import type { CompiledModel } from '../definitions/compiled.ts';
import { embed } from '../models/openai-embeddings.ts';
import type { Outbound } from '../outbound/outbound.ts';
import { checkRead } from '../p8ql/check-sql.ts';
import { type ModeQuery, needsEmbedding } from '../p8ql/modes.ts';
import { parseQuery } from '../p8ql/parse.ts';
import { Failure, messageOf, Refusal } from '../values/errors.ts';
import type { JsonObject } from '../values/json.ts';
import { withTimeout } from '../values/timeout.ts';
import { Slots } from './slots.ts';

export type QueryReply = {
  mode: string;
  rows: JsonObject[];
  unresolved: string[];
  truncated: boolean;
  notes?: string[];
};

export interface QueryContext {
  /** Routines, run as the caller. */
  database: Routines;
  outbound: Outbound;
  signal: AbortSignal;
}

export interface QueryScope {
  /** The only entities that it may read. It then reaches no other data either, such as runs or users' tables. */
  entities?: string[];
}

interface QueryToEmbed {
  query: ModeQuery & { terms: [string] };
  model: CompiledModel & { space: number };
}

const EMBEDDING_SECONDS = 30;
/** Slow SQL must leave connections for everything else. */
const sqlSlots = new Slots(4, 10_000);

/** Answers P8QL as the caller. Throws a `Refusal` that says what to write instead. */
export async function runQuery(
  context: QueryContext,
  text: string,
  { entities }: QueryScope = {},
): Promise<QueryReply> {
  const database = narrowed(context.database, { entities });
  const query = parseQuery(text);
  if (query.mode === 'SQL') return runSql(database, query.sql);
  if (!needsEmbedding(query.mode)) return database.call<QueryReply>('query_mode', { query });

  const limit = {
    signal: context.signal,
    seconds: EMBEDDING_SECONDS,
    late: `no answer came in ${EMBEDDING_SECONDS} s`,
  };
  return withTimeout(limit, (signal) => searchByMeaning({ ...context, database, signal }, query)).catch((error) => {
    if (error instanceof Refusal || !(error instanceof Failure || context.signal.aborted)) throw error;
    const cause = messageOf(error);
    throw new Refusal('unavailable', `the text could not be embedded (${cause}); TEXT searches without a model`);
  });
}

/** The query routines, held to the scope. */
export function narrowed(database: Routines, { entities }: QueryScope): Routines {
  return { call: (routine, args) => database.call(routine, { ...args, entities }) };
}

/** SEMANTIC and SEARCH. The vector carries its model's space, so it is never compared with another model's. */
export async function searchByMeaning(
  { database, ...context }: QueryContext,
  unbound: ModeQuery | JsonObject,
): Promise<QueryReply> {
  const { query, model } = await database.call<QueryToEmbed>('query_to_embed', { query: unbound });
  const [embedding] = await embed(model, query.terms, context);
  return database.call<QueryReply>('query_mode', { query: { ...query, space: model.space }, embedding });
}

async function runSql(database: Routines, sql: string): Promise<QueryReply> {
  const tables = await checkRead(sql);
  return sqlSlots.use(async (hasSlot) => {
    if (!hasSlot) throw new Refusal('unavailable', 'other SQL queries are taking long; try again');
    return database.call<QueryReply>('query_sql', { sql, tables }).catch((error) => {
      if (!(error instanceof Refusal && error.kind === 'timeout')) throw error;
      throw new Refusal('timeout', 'the query ran past its time limit; read fewer rows, with WHERE or LIMIT');
    });
  });
}
