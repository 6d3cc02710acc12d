import { lookup as systemLookup } from 'node:dns';
import type { LookupFunction } from 'node:net';
import type { Dispatcher } from 'undici';
import { Failure } from '../values/errors.ts';
import { createDispatcher } from './dispatcher.ts';
import { type AddressPolicy, createGuard } from './guard.ts';
import type { Outbound } from './outbound.ts';
import type { SecretSource } from './secrets.ts';
import { send } from './send.ts';
import { stream } from './stream.ts';
import type { Vault } from './vault.ts';

const TENANT_PREFIX = 'tenant:';

export interface NetworkOptions extends AddressPolicy {
  secrets: SecretSource;
  vault: Vault;
  lookup?: LookupFunction;
}

/** A process's connections to the outside, which its tenants share. */
export interface Network {
  readonly vault: Vault;
  forTenant(tenantId: string): Outbound;
  close(): Promise<void>;
}

export function createNetwork({ secrets, vault, lookup = systemLookup, ...policy }: NetworkOptions): Network {
  const guard = createGuard(policy);
  let opened: Promise<Dispatcher> | undefined;

  function dispatcher(): Promise<Dispatcher> {
    opened ??= createDispatcher(guard, lookup);
    return opened;
  }

  async function readSecret(tenantId: string, ref: string, origin: string): Promise<string> {
    if (ref.startsWith(TENANT_PREFIX)) return vault.read(tenantId, ref.slice(TENANT_PREFIX.length), origin);
    // A secret that was pasted or read from a file often ends in a line break.
    const value = (await secrets(ref))?.trim();
    if (value) return value;
    throw new Failure(`credential ${ref} is not set: put it in Secrets Manager, or locally in P8_SECRET_${ref}`);
  }

  return {
    vault,
    forTenant: (tenantId) => ({
      tenantId,
      stream: async (request) => stream(await dispatcher(), request),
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
