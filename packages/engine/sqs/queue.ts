import { logError } from '../../values/log.ts';
import type { Envelope, Queue } from '../queue.ts';
import { BATCH_SIZE, clientOf, type SqsOptions } from './client.ts';
import { writeMessage } from './message.ts';

const MAX_DELAY_SECONDS = 900;

export function sqsQueue(options: SqsOptions): Queue {
  return {
    async send(envelopes) {
      const batches = Array.from({ length: Math.ceil(envelopes.length / BATCH_SIZE) }, (_, index) =>
        envelopes.slice(index * BATCH_SIZE, (index + 1) * BATCH_SIZE),
      );
      return (await Promise.all(batches.map((batch) => sendBatch(options, batch)))).flat();
    },
  };
}

async function sendBatch(options: SqsOptions, envelopes: Envelope[]): Promise<string[]> {
  try {
    const client = await clientOf(options);
    const { Successful = [], Failed = [] } = await client.sendMessageBatch({
      QueueUrl: options.queueUrl,
      Entries: envelopes.map((envelope) => ({
        Id: envelope.id,
        MessageBody: writeMessage(envelope),
        DelaySeconds: Math.min(Math.ceil(envelope.delay_seconds), MAX_DELAY_SECONDS),
        // On a standard queue a group gives no order. It keeps one tenant's backlog from delaying the others.
        MessageGroupId: envelope.tenant_id,
      })),
    });
    for (const { Id, Code } of Failed) logError('message not sent', Code, { outbox_id: String(Id) });
    return Successful.flatMap(({ Id }) => Id ?? []);
  } catch (error) {
    logError('messages not sent', error, { count: envelopes.length });
    return [];
  }
}
