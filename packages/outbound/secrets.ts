/** The deployment's secrets, by `credential_ref`. */
export type SecretSource = (name: string) => Promise<string | undefined>;

const PROVIDER_KEYS = new Set(['OPENAI_API_KEY', 'ANTHROPIC_API_KEY']);

/** The prefix keeps the rest of the environment, such as DATABASE_URL, out of a definition's reach. */
export function environmentSecrets(env: Record<string, string | undefined>): SecretSource {
  return async (name) => env[`P8_SECRET_${name}`] || (PROVIDER_KEYS.has(name) ? env[name] : undefined);
}

/** Takes a secret out of text, also where it is spelled with JSON or URL escapes. */
export function redact(text: string, secret: string): string {
  return text.replace(new RegExp(secret.replace(/[^A-Za-z0-9]/g, spellings), 'g'), '[redacted]');
}

function spellings(character: string): string {
  const code = character.charCodeAt(0).toString(16).padStart(4, '0');
  const percentEncoded = Buffer.from(character).toString('hex').replace(/../g, '%$&');
  const plain = `\\\\?\\u${code}`;
  const escaped = `\\\\u${code}|${percentEncoded}`.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
  return `(?:${plain}|${escaped}${character === ' ' ? '|\\+' : ''})`;
}
