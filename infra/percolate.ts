import { ArnFormat, Names, Stack } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { Aurora, type AuroraOptions } from './aurora.ts';
import { externalPostgres, type Postgres } from './database.ts';
import { acknowledgeExceptions } from './exceptions.ts';
import { Functions, type FunctionsOptions } from './functions.ts';
import { Gateway, type GatewayOptions } from './gateway.ts';
import { Migration } from './migration.ts';
import { Monitoring, type MonitoringOptions } from './monitoring.ts';
import { Network, type NetworkOptions } from './network.ts';
import { Queues } from './queues.ts';
import { Secrets, type SecretsOptions } from './secrets.ts';

export interface PercolateProps
  extends AuroraOptions,
    FunctionsOptions,
    GatewayOptions,
    MonitoringOptions,
    NetworkOptions,
    SecretsOptions {
  /** For LocalStack: the admin URL of a Postgres to use in place of Aurora. It shows in the template. */
  databaseUrl?: string;
}

/** A whole deployment. The ids of its parts are in the logical ids of stateful resources: never change them. */
export class Percolate extends Construct {
  readonly secrets: Secrets;
  readonly postgres: Postgres;
  readonly queues: Queues;
  readonly functions: Functions;
  readonly gateway: Gateway;
  readonly monitoring: Monitoring;

  constructor(scope: Construct, id: string, props: PercolateProps = {}) {
    super(scope, id);
    // The migration records the relay's address before the relay exists, so its name is settled here.
    const relayName = `${Names.uniqueResourceName(this, { maxLength: 58 })}-relay`;
    const relayArn = Stack.of(this).formatArn({
      service: 'lambda',
      resource: 'function',
      resourceName: relayName,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });

    // Under a shared name, one deployment's ticks would hide another's silence.
    const { deploymentName = Names.uniqueResourceName(this, {}) } = props;
    const network = new Network(this, 'Network', props);
    const secrets = new Secrets(this, 'Secrets', props);
    const postgres = props.databaseUrl
      ? externalPostgres(props.databaseUrl, secrets)
      : new Aurora(this, 'Aurora', { ...props, network, secrets, relayArn });
    const queues = new Queues(this, 'Queues');
    const functions = new Functions(this, 'Functions', { ...props, network, postgres, queues, secrets, relayName });
    new Migration(this, 'Migration', { network, postgres, secrets, deploymentName }).trigger.executeBefore(functions);
    // Or the first ticks would find a proxy with no cluster behind it.
    functions.node.addDependency(...postgres.needsLogins);

    this.secrets = secrets;
    this.postgres = postgres;
    this.queues = queues;
    this.functions = functions;
    this.gateway = new Gateway(this, 'Gateway', { ...props, handler: functions.api });
    this.monitoring = new Monitoring(this, 'Monitoring', { ...props, deploymentName, functions, queues });
    acknowledgeExceptions(this);
  }
}
