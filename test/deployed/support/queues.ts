// The template's queues in the emulator, and its event sources.
import { invokeWith } from '../../support/lambdas.ts';
import { kindOf } from './environments.ts';

const POLLING = ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'];

/** Their URLs, by id. */
export async function createQueues({ client }, { Resources }) {
  const ids = Object.keys(Resources).filter((id) => Resources[id].Type === 'AWS::SQS::Queue');
  const create = async (QueueName) => [QueueName, (await client.createQueue({ QueueName })).QueueUrl];
  return Object.fromEntries(await Promise.all(ids.map(create)));
}

export async function startEventSources({ sqs, template, invoke, mayCall, faults }) {
  const queues = template().all('AWS::SQS::Queue');
  for (const { Ref, VisibilityTimeout = 30, DelaySeconds = 0, RedrivePolicy } of queues) {
    const Attributes = { VisibilityTimeout: String(VisibilityTimeout), DelaySeconds: String(DelaySeconds) };
    if (RedrivePolicy) Attributes.RedrivePolicy = JSON.stringify(RedrivePolicy);
    await sqs.client.setQueueAttributes({ QueueUrl: Ref, Attributes });
  }
  const stop = new AbortController();
  const doomed = new Set();

  async function poll({ EventSourceArn, FunctionName, BatchSize = 10, FunctionResponseTypes = [] }) {
    const QueueUrl = queues.find(({ Arn }) => Arn === EventSourceArn).Ref;
    const lambda = () => template().lambda(FunctionName);
    if (!POLLING.every((action) => mayCall(FunctionName, action, EventSourceArn))) return;
    async function handler(event) {
      const response = await invoke(lambda(), event);
      return FunctionResponseTypes.includes('ReportBatchItemFailures') ? response : { batchItemFailures: [] };
    }

    while (!stop.signal.aborted) {
      const { Messages = [] } = await sqs.client.receiveMessage({
        QueueUrl,
        MaxNumberOfMessages: BatchSize,
        WaitTimeSeconds: 1,
        MessageSystemAttributeNames: ['All'],
      });
      if (doomed.has(kindOf(lambda()))) {
        // As if it had died on the spot, and the visibility timeout had passed.
        for (const { ReceiptHandle } of Messages) {
          await sqs.client.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
        }
      } else if (Messages.length > 0) {
        await invokeWith(sqs, QueueUrl, handler, Messages).catch(({ message }) => faults.add(message));
      }
    }
  }

  const sources = template().all('AWS::Lambda::EventSourceMapping');
  const polls = sources.filter(({ Enabled = true }) => Enabled).map(poll);
  return {
    /** The kinds of function whose every delivery is lost. */
    doomed,
    close() {
      stop.abort();
      return Promise.all(polls);
    },
  };
}
