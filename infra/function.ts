import { join } from 'node:path';
import { Names, Stage } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import type { FunctionKind } from '../functions/resources/logins.ts';
import type { Settings } from '../functions/resources/settings.ts';
import { bundle } from './bundle.ts';
import type { Network } from './network.ts';
import { grantReadValue } from './secrets.ts';

export interface BundledFunctionProps extends lambda.FunctionOptions {
  kind: FunctionKind;
  network: Network;
}

/** One of the entry points in functions/, with what all of them have in common. */
export class BundledFunction extends lambda.Function {
  constructor(scope: Construct, id: string, { kind, network, ...options }: BundledFunctionProps) {
    const folder = join(Stage.of(scope)?.outdir ?? 'cdk.out', 'bundles', `${Names.uniqueId(scope)}-${kind}`);
    bundle(kind, folder);
    const logGroup = new LogGroup(scope, `${id}Logs`, { retention: RetentionDays.ONE_MONTH });
    super(scope, id, {
      runtime: lambda.Runtime.NODEJS_26_X,
      architecture: lambda.Architecture.ARM_64,
      code: lambda.Code.fromAsset(folder),
      handler: `functions/${kind}.handler`,
      memorySize: 512,
      vpc: network.vpc,
      vpcSubnets: network.subnets,
      securityGroups: [network.functions],
      logGroup,
      role: executionRole(scope, `${id}Role`, logGroup),
      ...options,
    });
  }

  configure(settings: Partial<Settings>): void {
    for (const [name, value] of Object.entries(settings)) if (value) this.addEnvironment(name, value);
  }

  /** Signs in at `url` with the password in `secret`. */
  signInWithPassword(url: string, secret: ISecret): void {
    this.configure({ DATABASE_URL: url, P8_DATABASE_SIGN_IN: secret.secretArn });
    grantReadValue(secret, this);
  }
}

/** What Lambda needs to attach a function to a VPC. It asks for these on every resource. */
const ATTACH_TO_VPC = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** AWS's managed policies would let a function write to every log group in the account. */
function executionRole(scope: Construct, id: string, { logGroupArn }: LogGroup): iam.Role {
  const statements = [
    new iam.PolicyStatement({ actions: ['logs:CreateLogStream', 'logs:PutLogEvents'], resources: [logGroupArn] }),
    new iam.PolicyStatement({ actions: ATTACH_TO_VPC, resources: ['*'] }),
  ];
  return new iam.Role(scope, id, {
    assumedBy: new iam.ServicePrincipal('lambda.amazonaws.com'),
    inlinePolicies: { execution: new iam.PolicyDocument({ statements }) },
  });
}
