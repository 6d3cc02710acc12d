/** The deployment's secrets, by `credential_ref`. */
export type SecretSource = (name: string) => Promise<string | undefined>;

const PROVIDER_KEYS = new Set(['OPENAI_API_KEY', 'ANTHROPIC_API_KEY']);

/** The prefix keeps the rest of the environment, such as DATABASE_URL, out of a definition's reach. */
export function environmentSecrets(env: Record<string, string | undefined>): SecretSource {
  return async (name) => env[`P8_SECRET_${name}`] || (PROVIDER_KEYS.has(name) ? env[name] : undefined);
}
