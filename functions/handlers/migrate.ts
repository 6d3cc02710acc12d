import type { AdminConnection } from '../../packages/database/database.ts';
import { ensureOperator } from '../../packages/database/keys.ts';
import { ensureLogin } from '../../packages/database/logins.ts';
import { asOwner, migrate } from '../../packages/database/migrator.ts';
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
  return wrap(async () => {
    const { passwords, operatorKey } = await resources.secrets();
    const admin = await resources.connect();
    try {
      await migrate(admin, { directory: resources.directory });
      for (const { name, group } of Object.values(LOGINS)) {
        const password = passwords.get(name);
        if (!password) throw new Error(`no secret holds the password of the login ${name}`);
        await ensureLogin(admin, { name, password, roles: [group] });
      }
      await ensureOperator(admin, operatorKey);
      if (resources.relayArn) await ringRelayAt(admin, resources.relayArn);
    } finally {
      await admin.close();
    }
  });
}

/** Lets the outbox trigger invoke the relay. */
async function ringRelayAt(admin: AdminConnection, relayArn: string): Promise<void> {
  await admin.script(`
    do $$ begin
      if to_regnamespace('aws_lambda') is null then create extension aws_lambda cascade; end if;
    end $$;
    grant usage on schema aws_lambda, aws_commons to p8_owner;
    grant execute on all functions in schema aws_lambda to p8_owner`);
  await asOwner(admin, () => admin.query('update p8_core.deployment set relay_arn = $1', [relayArn]));
}
