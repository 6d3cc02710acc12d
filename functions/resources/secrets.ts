import type { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { type Keys, parseKeys } from '../../packages/outbound/cipher.ts';
import type { SecretSource } from '../../packages/outbound/secrets.ts';
import { parseJson } from '../../packages/values/json.ts';

/** How long a rotated secret may still be used. */
const CACHE_MILLISECONDS = 60_000;

let client: SecretsManager | undefined;

export async function readSecret(id: string): Promise<string> {
  const { SecretsManager } = await import('@aws-sdk/client-secrets-manager');
  client ??= new SecretsManager();
  const { SecretString } = await client.getSecretValue({ SecretId: id }, { abortSignal: AbortSignal.timeout(10_000) });
  if (SecretString === undefined) throw new Error(`the secret ${id} is binary; store it as text`);
  return SecretString;
}

type LoginSecret = { username: string; password: string };

export async function readLoginSecret(id: string): Promise<LoginSecret> {
  return parseJson(await readSecret(id)) as LoginSecret;
}

/** The deployment's credentials. Only secrets under `prefix` can be named, and the stack keeps none of its own there. */
export function credentialsUnder(prefix: string): SecretSource {
  const read = cachedSecrets();
  return (name) => read(prefix + name);
}

/** The keys for tenants' credentials. */
export function encryptionKeysIn(id: string): () => Promise<Keys> {
  const read = cachedSecrets();
  return async () => {
    const list = await read(id);
    if (list === undefined) throw new Error(`the secret ${id}, which holds the encryption keys, is gone`);
    return parseKeys(list, `the secret ${id}`);
  };
}

export function cachedSecrets(): SecretSource {
  const cache = new Map<string, { value: Promise<string | undefined>; expires: number }>();
  return (name) => {
    const cached = cache.get(name);
    if (cached && cached.expires > Date.now()) return cached.value;
    // The promise is kept, so that a fan-out asks once. A failure is not, so that a new secret works at once.
    const value = readSecret(name).catch((error: Error) => {
      cache.delete(name);
      if (error.name === 'ResourceNotFoundException') return undefined;
      throw error;
    });
    cache.set(name, { value, expires: Date.now() + CACHE_MILLISECONDS });
    return value;
  };
}
