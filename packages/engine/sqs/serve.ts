import { setTimeout as sleep } from 'node:timers/promises';
import { logError } from '../../values/log.ts';
import { type Delivery, remove } from './batch.ts';
import { BATCH_SIZE, clientOf, POLL_SECONDS, type SqsOptions } from './client.ts';
import { type Consumer, consumeBatch } from './consume.ts';

/** What a Lambda invocation gets, so that a run behaves the same here. */
const BATCH_MILLISECONDS = 15 * 60_000;
const MAX_BATCHES = 10;
const PAUSE_AFTER_ERROR_MILLISECONDS = 2000;

/** Does in one process what Lambda's event source does. `stop` ends the polling and waits for batches in hand. */
export function serveFromSqs(consumer: Consumer, options: SqsOptions): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const polling = poll(consumer, options, stopping.signal);
  return {
    stop() {
      stopping.abort();
      return polling;
    },
  };
}

async function poll(consumer: Consumer, options: SqsOptions, signal: AbortSignal): Promise<void> {
  const batches = new Set<Promise<unknown>>();
  while (!signal.aborted) {
    const deliveries = await receive(options, signal);
    const batch = consumeBatch(consumer, deliveries, { ...options, deadline: Date.now() + BATCH_MILLISECONDS })
      .then(({ done }) => remove(options, done))
      .finally(() => batches.delete(batch));
    batches.add(batch);
    if (batches.size >= MAX_BATCHES) await Promise.race(batches);
  }
  await Promise.all(batches);
}

async function receive(options: SqsOptions, abortSignal: AbortSignal): Promise<Delivery[]> {
  try {
    const client = await clientOf(options);
    const { Messages = [] } = await client.receiveMessage(
      {
        QueueUrl: options.queueUrl,
        MaxNumberOfMessages: BATCH_SIZE,
        WaitTimeSeconds: POLL_SECONDS,
        MessageSystemAttributeNames: ['ApproximateReceiveCount'],
      },
      { abortSignal },
    );
    return Messages.map(({ MessageId = '', ReceiptHandle = '', Body = '', Attributes }) => ({
      id: MessageId,
      receipt: ReceiptHandle,
      body: Body,
      receiveCount: Number(Attributes?.ApproximateReceiveCount),
    }));
  } catch (error) {
    if (!abortSignal.aborted) {
      logError('queue unavailable', error);
      await sleep(PAUSE_AFTER_ERROR_MILLISECONDS);
    }
    return [];
  }
}
