import { Refusal, type RefusalKind, Superseded } from '../values/errors.ts';
import { logError } from '../values/log.ts';

/** Routines raise `P8` and an HTTP status, with a message that is meant for the caller. */
const KINDS: Record<string, RefusalKind> = {
  P8400: 'invalid',
  P8401: 'unauthenticated',
  P8403: 'forbidden',
  P8404: 'not_found',
  P8409: 'conflict',
  P8413: 'too_large',
  '42501': 'forbidden',
  '57014': 'timeout',
};

/** Lost connections, a server that is full or restarting, deadlocks and lock timeouts. */
const PASSING = /^(08|53|57P|40|55P03|E[A-Z_]+$)/;

/** No SQLSTATE, a lost connection, or a server that is stopping or broken. */
const MAY_HAVE_COMMITTED = /^($|08|57P|58|XX|E[A-Z_]+$)/;

/** No routine fits a call, or several do. */
const NO_SUCH_ROUTINE = ['42883', '42725'];

/** The embedded database was restarted under a statement that overran. Its transaction is gone. */
export class StatementKilled extends Refusal {
  constructor(what: string) {
    super('timeout', `the statement ${what}`);
  }
}

export function sqlState(error: unknown): string | undefined {
  return (error as { code?: string }).code;
}

/** False when the statement may have committed, as when its connection was lost. */
export function wasRolledBack(error: unknown): boolean {
  return error instanceof StatementKilled || !MAY_HAVE_COMMITTED.test(sqlState(error) ?? '');
}

export function translateError(error: unknown): unknown {
  if (error instanceof Refusal || !(error instanceof Error)) return error;
  const state = sqlState(error);
  // `pg` gives no code when the connection drops under a query.
  if (state === undefined || PASSING.test(state)) {
    logError('database unavailable', error);
    return new Refusal('unavailable', 'the database is busy or away; try again');
  }
  // `where` is set for an error inside a routine, such as in a user's SQL.
  if (NO_SUCH_ROUTINE.includes(state) && !(error as { where?: string }).where && error.message.includes('p8_core.')) {
    logError('routine superseded', error);
    return new Superseded();
  }
  const kind = KINDS[state] ?? (state.startsWith('22') ? 'invalid' : undefined);
  return kind ? new Refusal(kind, error.message) : error;
}
