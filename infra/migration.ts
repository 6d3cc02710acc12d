import { Duration } from 'aws-cdk-lib';
import { Trigger } from 'aws-cdk-lib/triggers';
import { Construct } from 'constructs';
import type { Postgres } from './database.ts';
import { BundledFunction } from './function.ts';
import type { Network } from './network.ts';
import { grantReadValue, type Secrets } from './secrets.ts';

const TIMEOUT = Duration.minutes(14);

interface MigrationProps {
  network: Network;
  postgres: Postgres;
  secrets: Secrets;
  deploymentName: string;
}

/** Runs the migrate function during a deploy, whenever its code, migrations or settings have changed. */
export class Migration extends Construct {
  readonly trigger: Trigger;

  constructor(scope: Construct, id: string, props: MigrationProps) {
    super(scope, id);
    const { network, postgres, secrets } = props;
    const handler = new BundledFunction(this, 'migrate', { kind: 'migrate', network, timeout: TIMEOUT });
    postgres.admitAsAdmin(handler);

    const logins = Object.values(secrets.logins);
    for (const secret of [...logins, secrets.operatorKey]) grantReadValue(secret, handler);
    handler.configure({
      P8_LOGIN_SECRETS: logins.map(({ secretArn }) => secretArn).join(','),
      P8_OPERATOR_KEY_SECRET: secrets.operatorKey.secretArn,
      P8_RELAY_ARN: postgres.relayArn,
      P8_LOG_LEVEL: 'info',
      P8_DEPLOYMENT: props.deploymentName,
    });

    this.trigger = new Trigger(this, 'Trigger', {
      handler,
      timeout: TIMEOUT,
      executeAfter: postgres.ready,
      executeBefore: postgres.needsLogins,
    });
  }
}
