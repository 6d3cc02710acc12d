import { Failure, Refusal } from '../values/errors.ts';
import { writeJson } from '../values/json.ts';
import { decrypt, encrypt, type Keys } from './cipher.ts';

/** A tenant's credential as the database holds it. */
export interface StoredCredential {
  origins: string[];
  keyId: string;
  ciphertext: string;
}

/** Tenants' own credentials. No value is cached, so a change holds from the next call on. */
export interface Vault {
  encrypt(tenantId: string, name: string, origins: string[], value: string): Promise<StoredCredential>;
  /** A final `Failure` when it is not set, is not for this origin, or cannot be decrypted. */
  read(tenantId: string, name: string, origin: string): Promise<string>;
}

interface Store {
  call<Result>(routine: 'get_credential', args: { tenantId: string; name: string }): Promise<Result>;
}

export function createVault(store: Store, currentKeys: () => Promise<Keys | undefined>): Vault {
  return {
    async encrypt(tenantId, name, origins, value) {
      const key = (await currentKeys())?.[0];
      if (!key) throw new Refusal('unavailable', 'this server has no encryption key; set P8_ENCRYPTION_KEY');
      return { origins, keyId: key.id, ciphertext: encrypt(key, value, contextOf(tenantId, name, origins)) };
    },

    async read(tenantId, name, origin) {
      const failure = (reason: string): Failure => new Failure(`credential tenant:${name} ${reason}`);
      const putAgain = `an admin of the tenant can set it with PUT /v1/credentials/${name}`;
      const stored = await store.call<StoredCredential | null>('get_credential', { tenantId, name });
      if (!stored) throw failure(`is not set: ${putAgain}`);
      const { origins, keyId, ciphertext } = stored;
      if (!origins.includes(origin)) throw failure(`may not be sent to ${origin}, which is not among its origins`);

      const key = (await currentKeys())?.find(({ id }) => id === keyId);
      if (!key) {
        throw failure(`was encrypted with the key ${keyId}, which this server lacks: list that key, or ${putAgain}`);
      }
      const value = decrypt(key, ciphertext, contextOf(tenantId, name, origins));
      if (value === undefined) throw failure(`was altered in the database: ${putAgain}`);
      return value;
    },
  };
}

/** Whoever can write to the table still cannot move a value to another tenant, name or origin. */
function contextOf(tenantId: string, name: string, origins: string[]): string {
  return writeJson([tenantId, name, origins]);
}
