import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { deadLetter } from '../../packages/engine/dead-letter.ts';
import { readMessage } from '../../packages/engine/sqs/message.ts';
import { measure } from '../../packages/telemetry/metrics.ts';
import { logError } from '../../packages/values/log.ts';
import type { Backend } from '../resources/backend.ts';
import { type Handler, wrap } from './wrap.ts';

export function deadLetterHandler({ database, queue }: Backend): Handler<SQSEvent, SQSBatchResponse> {
  return wrap(async ({ Records }) => {
    const batchItemFailures: SQSBatchResponse['batchItemFailures'] = [];
    for (const { messageId, body } of Records) {
      const message = readMessage(body);
      try {
        if (message) await deadLetter(database, queue, message);
        else {
          measure('DeadLetters');
          logError('message dropped', 'it names no run', { message_id: messageId });
        }
      } catch (error) {
        logError('dead letter not handled', error, { message_id: messageId });
        batchItemFailures.push({ itemIdentifier: messageId });
      }
    }
    return { batchItemFailures };
  });
}
