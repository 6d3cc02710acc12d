import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import type { SqsOptions } from '../../packages/engine/sqs/client.ts';
import { type Consumer, consumeBatch } from '../../packages/engine/sqs/consume.ts';
import { type Handler, wrap } from './wrap.ts';

/** Kept back from the invocation's time, to record the last results and relay what follows them. */
const WIND_DOWN_MILLISECONDS = 15_000;

export function runnerHandler(engine: Consumer, options: SqsOptions): Handler<SQSEvent, SQSBatchResponse> {
  return wrap(async ({ Records }, context) => {
    const deliveries = Records.map(({ messageId, receiptHandle, body, attributes }) => ({
      id: messageId,
      receipt: receiptHandle,
      body,
      receiveCount: Number(attributes.ApproximateReceiveCount),
    }));
    const deadline = Date.now() + context.getRemainingTimeInMillis() - WIND_DOWN_MILLISECONDS;
    const { failed } = await consumeBatch(engine, deliveries, { ...options, deadline });
    return { batchItemFailures: failed.map(({ id }) => ({ itemIdentifier: id })) };
  });
}
