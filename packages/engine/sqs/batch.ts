import { logError } from '../../values/log.ts';
import { clientOf, type SqsOptions } from './client.ts';

/** One receipt of one message. */
export interface Delivery {
  id: string;
  receipt: string;
  body: string;
  /** 1 the first time. */
  receiveCount: number;
}

/** Keeps these messages from other runners for `seconds` from now. */
export function hide(options: SqsOptions, deliveries: Delivery[], seconds: number): Promise<void> {
  return attempt('messages not hidden', deliveries, async (entries) =>
    (await clientOf(options)).changeMessageVisibilityBatch({
      QueueUrl: options.queueUrl,
      Entries: entries.map((entry) => ({ ...entry, VisibilityTimeout: seconds })),
    }),
  );
}

export function remove(options: SqsOptions, deliveries: Delivery[]): Promise<void> {
  return attempt('messages not removed', deliveries, async (entries) =>
    (await clientOf(options)).deleteMessageBatch({ QueueUrl: options.queueUrl, Entries: entries }),
  );
}

type BatchRequest = (entries: { Id: string; ReceiptHandle: string }[]) => Promise<{ Failed?: { Code?: string }[] }>;

/** A failure here costs a duplicate or a late message, which changes no result, so it is only logged. */
async function attempt(event: string, deliveries: Delivery[], request: BatchRequest): Promise<void> {
  if (deliveries.length === 0) return;
  try {
    const { Failed } = await request(deliveries.map(({ receipt }, at) => ({ Id: String(at), ReceiptHandle: receipt })));
    if (Failed?.[0]) logError(event, Failed[0].Code, { count: Failed.length });
  } catch (error) {
    logError(event, error, { count: deliveries.length });
  }
}
