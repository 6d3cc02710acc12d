import { isIP, type LookupFunction } from 'node:net';
import type { Dispatcher } from 'undici';
import { Failure } from '../values/errors.ts';
import { type Guard, guardLookup } from './guard.ts';

/** A pool of keep-alive connections, each of which has passed the guard. */
export async function createDispatcher(guard: Guard, lookup: LookupFunction): Promise<Dispatcher> {
  const { Agent, buildConnector } = await import('undici');
  // Over HTTP/2 the calls of all tenants would share a connection, and losing it would leave each of them uncertain.
  const protocol = { allowH2: false };
  const dial = buildConnector({ ...protocol, lookup: guardLookup(guard, lookup) });
  return new Agent({
    ...protocol,
    // Each call's signal is its time limit. Undici's own would end a long call after five minutes.
    headersTimeout: 0,
    bodyTimeout: 0,
    connect(target, callback) {
      const { hostname } = target;
      // A socket does not look up an address that is written out.
      const refusal = isIP(hostname) ? guard(hostname, hostname) : undefined;
      if (refusal) return queueMicrotask(() => callback(refusal, null));
      dial(target, (error, socket) =>
        error ? callback(connectionFailure(target.host ?? hostname, error), null) : callback(null, socket),
      );
    },
  });
}

/** Nothing was sent, so the call is known to have had no effect. */
function connectionFailure(host: string, error: NodeJS.ErrnoException): Failure {
  if (error instanceof Failure) return error;
  return new Failure(`could not connect to ${host} (${error.code ?? error.message})`, { retryable: true });
}
