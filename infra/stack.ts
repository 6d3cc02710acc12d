import { CfnOutput, Stack, type StackProps } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { Percolate, type PercolateProps } from './percolate.ts';

export class PercolateStack extends Stack {
  constructor(scope: Construct, id: string, props: PercolateProps & StackProps = {}) {
    super(scope, id, props);
    const { gateway, secrets, functions, monitoring } = new Percolate(this, 'P8', {
      credentialsPrefix: `${this.stackName}/credentials/`,
      deploymentName: this.stackName,
      ...props,
    });
    const url = gateway.api.url.replace(/\/$/, '');
    const keyArn = secrets.operatorKey.secretArn;
    const readKey = `aws secretsmanager get-secret-value --region ${this.region} --secret-id ${keyArn} --query SecretString --output text`;

    const output = (name: string, value: string, description: string): CfnOutput =>
      new CfnOutput(this, name, { value, description });
    output('Url', url, 'The API, for P8_URL');
    output('OperatorKeySecret', keyArn, "The secret that holds the first operator's key, for P8_KEY");
    output(
      'CredentialsPrefix',
      secrets.credentialsPrefix,
      'A credential_ref NAME is the secret with this prefix and NAME',
    );
    output('EncryptionKeySecret', secrets.encryptionKey.secretArn, "The secret that encrypts tenants' credentials");
    output('AlarmTopic', monitoring.topic.topicArn, 'The SNS topic to subscribe to for alarms');
    output('TickFunction', functions.tick.functionName, 'The function that runs once a minute');
    output(
      'FirstCall',
      `curl -H "Authorization: Bearer $(${readKey})" ${url}/v1/runs`,
      'A call that checks the deploy',
    );
  }
}
