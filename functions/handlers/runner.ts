import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import type { SqsOptions } from '../../packages/engine/sqs/client.ts';
import { type Consumer, consumeBatch } from '../../packages/engine/sqs/consume.ts';
import { type Handler, wrap } from './wrap.ts';

/** No message is started this close to the end of the invocation. */
const MARGIN_MILLISECONDS = 15_000;

export function runnerHandler(engine: Consumer, options: SqsOptions): Handler<SQSEvent, SQSBatchResponse> {
  return wrap(async ({ Records }, context) => {
    const deliveries = Records.map(({ messageId, receiptHandle, body, attributes }) => ({
      id: messageId,
      receipt: receiptHandle,
      body,
      receiveCount: Number(attributes.ApproximateReceiveCount),
    }));
    const deadline = Date.now() + context.getRemainingTimeInMillis() - MARGIN_MILLISECONDS;
    const { failed } = await consumeBatch(engine, deliveries, { ...options, deadline });
    return { batchItemFailures: failed.map(({ id }) => ({ itemIdentifier: id })) };
  });
}
