import type { Construct } from 'constructs';
import type { ServingFunction } from '../functions/resources/logins.ts';
import { LOGINS } from '../functions/resources/logins.ts';
import type { BundledFunction } from './function.ts';
import type { Secrets } from './secrets.ts';

/** How the functions reach Postgres. */
export interface Postgres {
  /** What has to exist before the first migration. */
  readonly ready: Construct[];
  /** What cannot work until the migration has made the logins. */
  readonly needsLogins: Construct[];
  /** The function that the database can invoke, if it can invoke any. */
  readonly relayArn?: string;
  admit(lambda: BundledFunction, kind: ServingFunction): void;
  admitAsAdmin(lambda: BundledFunction): void;
}

/** A server that the stack does not manage, as on LocalStack. `adminUrl` goes into the template as it is. */
export function externalPostgres(adminUrl: string, secrets: Secrets): Postgres {
  return {
    ready: [],
    needsLogins: [],
    admit(lambda, kind) {
      const url = Object.assign(new URL(adminUrl), { username: LOGINS[kind].name, password: '' });
      lambda.signInWithPassword(url.href, secrets.logins[kind]);
    },
    admitAsAdmin(lambda) {
      lambda.configure({ DATABASE_URL: adminUrl });
    },
  };
}
