import { fileURLToPath } from 'node:url';
import { connectAdmin } from '../packages/database/postgres.ts';
import { migrateHandler } from './handlers/migrate.ts';
import { connectionConfig } from './resources/connection.ts';
import { readLoginSecret, readSecret } from './resources/secrets.ts';
import { optionalSetting, setting } from './resources/settings.ts';

const connection = connectionConfig();
const loginSecrets = setting('P8_LOGIN_SECRETS').split(',');
const operatorKeySecret = setting('P8_OPERATOR_KEY_SECRET');

export const handler = migrateHandler({
  connect: () => connectAdmin(connection),
  // The bundle keeps this module and the migrations in the same places as the source does.
  directory: fileURLToPath(new URL('../migrations', import.meta.url)),
  relayArn: optionalSetting('P8_RELAY_ARN'),
  async secrets() {
    const logins = await Promise.all(loginSecrets.map(readLoginSecret));
    return {
      passwords: new Map(logins.map(({ username, password }) => [username, password])),
      operatorKey: await readSecret(operatorKeySecret),
    };
  },
});
