import type { AdminConnection } from '../../packages/database/database.ts';
import { ensureOperator } from '../../packages/database/keys.ts';
import { ensureLogin } from '../../packages/database/logins.ts';
import { asOwner, migrate, NewerDatabase } from '../../packages/database/migrator.ts';
import { LOGINS } from '../resources/logins.ts';
import { type Handler, wrap } from './wrap.ts';

export interface MigrationResources {
  connect(): Promise<AdminConnection>;
  /** The folder of migrations. */
  directory: string;
  /** The password of each login, by its name, and the first operator's key. */
  secrets(): Promise<{ passwords: Map<string, string>; operatorKey: string }>;
  relayArn?: string;
}

/** Every part is safe to repeat. */
export function migrateHandler(resources: MigrationResources): Handler<unknown, void> {
  const run = async (): Promise<void> => {
    const { passwords, operatorKey } = await resources.secrets();
    const admin = await resources.connect();
    try {
      await migrate(admin, { directory: resources.directory }).catch((error) => {
        // A deploy that is rolled back runs the earlier version of this function, and would be stuck if it failed.
        if (!(error instanceof NewerDatabase)) throw error;
      });
      for (const { name, group } of Object.values(LOGINS)) {
        const password = passwords.get(name);
        if (!password) throw new Error(`no secret holds the password of the login ${name}`);
        await ensureLogin(admin, { name, password, roles: [group] });
      }
      await ensureOperator(admin, operatorKey);
      const { relayArn = null } = resources;
      await asOwner(admin, () => admin.query('update p8_core.deployment set relay_arn = $1', [relayArn]));
    } finally {
      await admin.close();
    }
  };
  // `cdk deploy` shows the error to whoever deploys.
  return wrap(run, { plainErrors: true });
}
