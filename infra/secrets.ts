import { Aws, Names, RemovalPolicy } from 'aws-cdk-lib';
import * as iam from 'aws-cdk-lib/aws-iam';
import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { LOGINS, type ServingFunction } from '../functions/resources/logins.ts';
import { checkSetting } from '../functions/resources/settings.ts';

const RANDOM = { excludePunctuation: true, passwordLength: 43 };

export interface SecretsOptions {
  /** A `credential_ref` NAME is the secret with this prefix, which ends in "/". By default, one for this construct alone. */
  credentialsPrefix?: string;
}

/** Unlike `grantRead`, it leaves out DescribeSecret. */
export function grantReadValue({ secretArn }: Pick<ISecret, 'secretArn'>, grantee: iam.IGrantable): void {
  iam.Grant.addToPrincipal({ grantee, actions: ['secretsmanager:GetSecretValue'], resourceArns: [secretArn] });
}

/** The stack's own secrets have generated names with no slash, so no `credential_ref` can name one. */
export class Secrets extends Construct {
  readonly operatorKey: ISecret;
  readonly encryptionKey: ISecret;
  readonly logins: Record<ServingFunction, ISecret>;
  readonly credentialsPrefix: string;

  constructor(scope: Construct, id: string, props: SecretsOptions) {
    super(scope, id);
    this.credentialsPrefix = props.credentialsPrefix ?? `${Names.uniqueResourceName(scope, {})}/credentials/`;
    checkSetting('P8_CREDENTIALS_PREFIX', this.credentialsPrefix);
    this.operatorKey = new Secret(this, 'OperatorKey', {
      description: 'The API key of the first operator',
      generateSecretString: RANDOM,
    });
    this.encryptionKey = new Secret(this, 'EncryptionKey', {
      description: "The keys that encrypt tenants' credentials, separated by commas. The first is the current one",
      // Not shared with the others: a change to these settings makes CloudFormation generate a new value.
      generateSecretString: { excludePunctuation: true, passwordLength: 64 },
      // The cluster outlives the stack, and its credentials are lost without this.
      removalPolicy: RemovalPolicy.RETAIN,
    });
    const logins = Object.entries(LOGINS).map(([kind, { name }]) => [
      kind,
      new Secret(this, kind, {
        description: `The database login of the ${kind} function`,
        generateSecretString: {
          ...RANDOM,
          secretStringTemplate: `{"username":"${name}"}`,
          generateStringKey: 'password',
        },
      }),
    ]);
    this.logins = Object.fromEntries(logins);
  }

  grantReadCredentials(grantee: iam.IGrantable): void {
    const arn = `arn:${Aws.PARTITION}:secretsmanager:${Aws.REGION}:${Aws.ACCOUNT_ID}:secret:${this.credentialsPrefix}*`;
    grantReadValue({ secretArn: arn }, grantee);
    grantReadValue(this.encryptionKey, grantee);
  }
}
