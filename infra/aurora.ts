import { Duration, Names, RemovalPolicies, RemovalPolicy } from 'aws-cdk-lib';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as rds from 'aws-cdk-lib/aws-rds';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { LOGINS, type ServingFunction } from '../functions/resources/logins.ts';
import type { Postgres } from './database.ts';
import type { BundledFunction } from './function.ts';
import type { Network } from './network.ts';
import type { Secrets } from './secrets.ts';

export interface AuroraOptions {
  /** Whether functions connect through RDS Proxy. Default true. */
  proxy?: boolean;
  /** In Aurora capacity units. Default 0.5. */
  minCapacity?: number;
  /** Default 16. */
  maxCapacity?: number;
}

interface AuroraProps extends AuroraOptions {
  network: Network;
  secrets: Secrets;
  relayArn: string;
}

/** Not p8_admin, which is a group that users are made members of: they would inherit the master user's rights. */
const ADMIN = 'percolate_admin';
const DATABASE = 'percolate';
const PORT = 5432;

/**
 * Functions sign in to the proxy with IAM, and the proxy to the cluster with each login's secret. No login is granted
 * rds_iam: the admin is a member of every role that it creates, and would lose its own password sign-in that way.
 */
export class Aurora extends Construct implements Postgres {
  readonly cluster: rds.DatabaseCluster;
  readonly proxy?: rds.DatabaseProxy;
  readonly adminSecret: ISecret;
  readonly relayArn: string;
  readonly ready: Construct[];
  readonly needsLogins: Construct[];
  readonly #secrets: Secrets;

  constructor(scope: Construct, id: string, props: AuroraProps) {
    super(scope, id);
    const { vpc, subnets, functions } = props.network;
    this.#secrets = props.secrets;
    this.relayArn = props.relayArn;
    this.adminSecret = new rds.DatabaseSecret(this, 'Admin', { username: ADMIN });
    this.adminSecret.applyRemovalPolicy(RemovalPolicy.RETAIN);

    const group = new ec2.SecurityGroup(this, 'ClusterGroup', { vpc, allowAllOutbound: false });
    group.addIngressRule(functions, ec2.Port.tcp(PORT), 'The functions');
    group.addEgressRule(ec2.Peer.anyIpv4(), ec2.Port.HTTPS, 'aws_lambda.invoke');
    this.cluster = new rds.DatabaseCluster(this, 'Cluster', {
      engine: rds.DatabaseClusterEngine.auroraPostgres({ version: rds.AuroraPostgresEngineVersion.VER_18_6 }),
      writer: rds.ClusterInstance.serverlessV2('Writer'),
      serverlessV2MinCapacity: props.minCapacity ?? 0.5,
      serverlessV2MaxCapacity: props.maxCapacity ?? 16,
      credentials: rds.Credentials.fromSecret(this.adminSecret, ADMIN),
      defaultDatabaseName: DATABASE,
      port: PORT,
      parameters: { 'rds.force_ssl': '1' },
      vpc,
      vpcSubnets: subnets,
      securityGroups: [group],
      storageEncrypted: true,
      backup: { retention: Duration.days(14) },
      deletionProtection: true,
      removalPolicy: RemovalPolicy.RETAIN,
    });
    // CloudFormation cannot delete what the retained cluster still uses.
    RemovalPolicies.of(this.cluster).retain();
    this.#letClusterInvoke(props.relayArn);

    if (props.proxy ?? true) this.proxy = this.#addProxy(props.network);
    this.ready = [this.cluster, group];
    this.needsLogins = this.proxy ? [this.proxy] : [];
  }

  admit(lambda: BundledFunction, kind: ServingFunction): void {
    const { name } = LOGINS[kind];
    if (this.proxy) {
      lambda.configure({ DATABASE_URL: urlOf(name, this.proxy.endpoint), P8_DATABASE_SIGN_IN: 'iam' });
      this.proxy.grantConnect(lambda, name);
    } else this.#admitDirectly(lambda, name, this.#secrets.logins[kind]);
  }

  admitAsAdmin(lambda: BundledFunction): void {
    this.#admitDirectly(lambda, ADMIN, this.adminSecret);
  }

  #admitDirectly(lambda: BundledFunction, login: string, secret: ISecret): void {
    lambda.signInWithPassword(urlOf(login, this.cluster.clusterEndpoint.hostname), secret);
    // Unlike the proxy's, the cluster's certificate comes from an authority that Node does not know.
    lambda.addEnvironment('NODE_EXTRA_CA_CERTS', '/var/runtime/ca-cert.pem');
  }

  #letClusterInvoke(functionArn: string): void {
    const statement = new iam.PolicyStatement({ actions: ['lambda:InvokeFunction'], resources: [functionArn] });
    const role = new iam.Role(this, 'RingRelay', {
      assumedBy: new iam.ServicePrincipal('rds.amazonaws.com'),
      inlinePolicies: { invoke: new iam.PolicyDocument({ statements: [statement] }) },
    });
    const cluster = this.cluster.node.defaultChild as rds.CfnDBCluster;
    cluster.associatedRoles = [{ featureName: 'Lambda', roleArn: role.roleArn }];
  }

  #addProxy({ vpc, subnets, functions }: Network): rds.DatabaseProxy {
    const group = new ec2.SecurityGroup(this, 'ProxyGroup', { vpc });
    group.addIngressRule(functions, ec2.Port.tcp(PORT), 'The functions');
    return new rds.DatabaseProxy(this, 'Proxy', {
      // Without a feature flag that another app may lack, every proxy in the account would be named after its id.
      dbProxyName: `p8-${Names.uniqueResourceName(this, { maxLength: 55 }).toLowerCase()}`,
      proxyTarget: rds.ProxyTarget.fromCluster(this.cluster),
      secrets: Object.values(this.#secrets.logins),
      clientPasswordAuthType: rds.ClientPasswordAuthType.POSTGRES_SCRAM_SHA_256,
      iamAuth: true,
      requireTLS: true,
      // The rest is for migrations and SQL clients.
      maxConnectionsPercent: 80,
      vpc,
      vpcSubnets: subnets,
      securityGroups: [group],
    });
  }
}

function urlOf(login: string, host: string): string {
  return `postgres://${login}@${host}:${PORT}/${DATABASE}`;
}
