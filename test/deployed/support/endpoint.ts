// The one AWS endpoint that the functions know. It checks each call against the caller's role, and then answers it.
import { randomBytes } from 'node:crypto';
import { startService } from '../../support/http-service.ts';
import { secretArn } from './template.ts';

const headers = { 'content-type': 'application/x-amz-json-1.0' };
const refusal = (__type) => ({ status: 400, headers, json: { __type, message: __type } });

/** The value that CloudFormation gives a secret. */
export function generateSecret({ PasswordLength = 32, SecretStringTemplate, GenerateStringKey }) {
  const random = randomBytes(PasswordLength).toString('hex').slice(0, PasswordLength);
  if (!SecretStringTemplate) return random;
  return JSON.stringify({ ...JSON.parse(SecretStringTemplate), [GenerateStringKey]: random });
}

export function startEndpoint({ sqsUrl, secrets, template, mayCall }) {
  return startService(async (request) => {
    const [, caller, service] = /Credential=([^/]+)\/\d+\/[^/]+\/([^/]+)/.exec(request.headers.authorization);
    const target = request.headers['x-amz-target'] ?? request.path;
    // IAM has no actions for batches.
    const action = `${service}:${target
      .split('.')
      .at(-1)
      .replace(/Batch$/, '')}`;
    const { QueueUrl, SecretId = '*' } = request.headers['x-amz-target'] ? JSON.parse(request.body) : {};
    const queue = template()
      .all('AWS::SQS::Queue')
      .find(({ Ref }) => Ref === QueueUrl);
    const secret = /^(arn:|\*)/.test(SecretId) ? SecretId : secretArn(SecretId);
    if (!mayCall(caller, action, queue?.Arn ?? secret)) return refusal('AccessDeniedException');

    if (action === 'secretsmanager:GetSecretValue') {
      if (!secrets.has(secret)) return refusal('ResourceNotFoundException');
      return { headers, json: { ARN: secret, SecretString: secrets.get(secret) } };
    }
    if (service !== 'sqs') return refusal('UnknownOperationException');
    const forwarded = { ...headers, 'x-amz-target': target };
    const reply = await fetch(sqsUrl, { method: 'POST', headers: forwarded, body: request.body });
    return { status: reply.status, headers, body: await reply.text() };
  });
}
