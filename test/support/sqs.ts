import { SQS } from '@aws-sdk/client-sqs';
import { buildApp } from 'fauxqs';

export const MAX_RECEIVE_COUNT = 3;

/** An SQS emulator on loopback, with a work queue, its dead-letter queue and the real client. */
export async function startSqs() {
  // The emulator's own starter would listen on every interface.
  const app = buildApp({ logger: false });
  const endpoint = await app.listen({ host: '127.0.0.1', port: 0 });
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  const newClient = () => new SQS({ endpoint, region: 'us-east-1', credentials, useQueueUrlAsEndpoint: false });
  const client = newClient();

  const { QueueUrl: deadLetterUrl } = await client.createQueue({ QueueName: 'dead-letters' });
  const { Attributes } = await client.getQueueAttributes({ QueueUrl: deadLetterUrl, AttributeNames: ['QueueArn'] });
  const redrive = { deadLetterTargetArn: Attributes.QueueArn, maxReceiveCount: MAX_RECEIVE_COUNT };
  const { QueueUrl: queueUrl } = await client.createQueue({
    QueueName: 'work',
    Attributes: { VisibilityTimeout: '960', RedrivePolicy: JSON.stringify(redrive) },
  });

  return {
    client,
    queueUrl,
    deadLetterUrl,
    /** Points the SDK's default client at the emulator. */
    env: {
      AWS_ENDPOINT_URL: endpoint,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'test',
      AWS_SECRET_ACCESS_KEY: 'test',
      AWS_PROFILE: undefined,
    },
    /** A client whose every request goes through `around(input, send)`. */
    interceptedClient(around) {
      const intercepted = newClient();
      const middleware = (next) => async (args) => ({
        output: await around(args.input, async (input) => (await next({ ...args, input })).output),
      });
      intercepted.middlewareStack.add(middleware, { step: 'initialize' });
      return intercepted;
    },
    async receive(url = queueUrl, waitSeconds = 0) {
      const { Messages = [] } = await client.receiveMessage({
        QueueUrl: url,
        MaxNumberOfMessages: 10,
        WaitTimeSeconds: waitSeconds,
        MessageSystemAttributeNames: ['All'],
      });
      return Messages;
    },
    /** As if the message's visibility timeout had passed. */
    release: ({ ReceiptHandle }) =>
      client.changeMessageVisibility({ QueueUrl: queueUrl, ReceiptHandle, VisibilityTimeout: 0 }),
    /** Visible, in flight and delayed messages together. */
    async count(url = queueUrl) {
      const { Attributes } = await client.getQueueAttributes({ QueueUrl: url, AttributeNames: ['All'] });
      const counts = ['', 'NotVisible', 'Delayed'].map((kind) => Attributes[`ApproximateNumberOfMessages${kind}`]);
      return counts.reduce((sum, count) => sum + Number(count), 0);
    },
    close: () => app.close(),
  };
}
