import { lookup as systemLookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import type { Dispatcher } from 'undici';
import { Failure } from '../values/errors.ts';
import { createDispatcher } from './dispatcher.ts';
import { type AddressPolicy, createGuard } from './guard.ts';
import type { Outbound } from './outbound.ts';
import type { SecretSource } from './secrets.ts';
import { send } from './send.ts';

export interface NetworkOptions extends AddressPolicy {
  secrets: SecretSource;
  lookup?: LookupFunction;
}

/** A process's connections to the outside, which its tenants share. */
export interface Network {
  forTenant(tenantId: string): Outbound;
  close(): Promise<void>;
}

export function createNetwork({ secrets, lookup = systemLookup, ...policy }: NetworkOptions): Network {
  const guard = createGuard(policy);
  let opened: Promise<Dispatcher> | undefined;

  function dispatcher(): Promise<Dispatcher> {
    opened ??= createDispatcher(guard, lookup);
    return opened;
  }

  async function readSecret(_tenantId: string, ref: string, _origin: string): Promise<string> {
    if (ref.startsWith('tenant:')) throw new Failure(`credential ${ref}: a tenant's own credentials are not supported`);
    // A secret that was pasted or read from a file often ends in a line break.
    const value = (await secrets(ref))?.trim();
    if (value) return value;
    throw new Failure(`credential ${ref} is not set: put it in Secrets Manager, or locally in P8_SECRET_${ref}`);
  }

  async function guardedFetch(url: string | URL, init?: object): Promise<unknown> {
    const { fetch } = await import('undici');
    try {
      return await fetch(url, { ...init, dispatcher: await dispatcher(), redirect: 'manual' });
    } catch (error) {
      throw error instanceof Error && error.cause instanceof Failure ? error.cause : error;
    }
  }

  return {
    forTenant: (tenantId) => ({
      // Undici and Node each declare the classes of fetch, so their types differ in name alone.
      fetch: guardedFetch as typeof fetch,
      secret: (ref, origin) => readSecret(tenantId, ref, origin),
      async send(request) {
        const secret = request.credential && (await readSecret(tenantId, request.credential.ref, request.url.origin));
        return send(await dispatcher(), request, secret);
      },
    }),
    async close() {
      await (await opened)?.destroy();
    },
  };
}
