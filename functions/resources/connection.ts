import type { ClientConfig } from 'pg';
import { readLoginSecret } from './secrets.ts';
import { optionalSetting, setting } from './settings.ts';

/** Long enough for a paused Aurora Serverless cluster to wake. */
const connectionTimeoutMillis = 30_000;

export function connectionConfig(): ClientConfig {
  const connectionString = setting('DATABASE_URL');
  const signIn = optionalSetting('P8_DATABASE_SIGN_IN');
  if (!signIn) return { connectionString, connectionTimeoutMillis };

  // `pg` lets a connection string override `password`, so the URL is taken apart.
  const url = new URL(connectionString);
  const address = { hostname: url.hostname, port: Number(url.port || 5432), username: url.username };
  return {
    host: address.hostname,
    port: address.port,
    user: address.username,
    database: url.pathname.slice(1),
    ssl: url.searchParams.get('sslmode') === 'disable' ? false : { rejectUnauthorized: true },
    connectionTimeoutMillis,
    // Called for each new connection: a token lasts 15 minutes, and a password may have been rotated.
    async password() {
      if (signIn !== 'iam') return (await readLoginSecret(signIn)).password;
      const { Signer } = await import('@aws-sdk/rds-signer');
      return new Signer(address).getAuthToken();
    },
  };
}
