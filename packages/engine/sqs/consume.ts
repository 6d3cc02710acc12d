import { logError } from '../../values/log.ts';
import type { Message } from '../queue.ts';
import { type Delivery, hide, remove } from './batch.ts';
import type { SqsOptions } from './client.ts';
import { readMessage } from './message.ts';

/** The part of the engine that works on messages. */
export interface Consumer {
  readonly leaseSeconds: number;
  deliver(message: Message, options: { deadline: number }): Promise<unknown>;
}

export interface BatchOutcome {
  /** Still in the queue, for the caller to remove. */
  done: Delivery[];
  /** These come back by themselves, and end in the dead-letter queue. */
  failed: Delivery[];
}

/** A crashed runner's message comes back just after its leases have run out, when its steps can be claimed again. */
const VISIBILITY_IN_LEASES = 1.5;
const RENEWALS_IN_A_LEASE = 2;

/** Works on one batch until `deadline` (epoch milliseconds). Nothing is left running when it resolves. */
export async function consumeBatch(
  consumer: Consumer,
  deliveries: Delivery[],
  options: SqsOptions & { deadline: number },
): Promise<BatchOutcome> {
  const done: Delivery[] = [];
  const failed: Delivery[] = [];
  const held = new Set(deliveries);
  const work = async (delivery: Delivery): Promise<void> => {
    ((await deliver(consumer, delivery, options.deadline)) ? done : failed).push(delivery);
  };

  const renew = (): Promise<void> => hide(options, [...held], Math.ceil(consumer.leaseSeconds * VISIBILITY_IN_LEASES));
  // The queue's own timeout is as long as an invocation. Shorten it before any step can crash us.
  await renew();
  let renewal: Promise<void> | undefined;
  const timer = setInterval(
    () => {
      renewal ??= renew().finally(() => {
        renewal = undefined;
      });
    },
    (consumer.leaseSeconds * 1000) / RENEWALS_IN_A_LEASE,
  );

  await Promise.all(deliveries.filter(({ receiveCount }) => receiveCount === 1).map(work));
  // Any of the rest may be what killed the last runner, so each goes alone, with finished work out of harm's way.
  for (const suspect of redeliveries(deliveries)) {
    for (const delivery of done) held.delete(delivery);
    await remove(options, done.splice(0));
    await work(suspect);
  }

  clearInterval(timer);
  await renewal;
  return { done, failed };
}

/** Forwards and backwards by turns, so that a message that kills every runner does not always keep the same ones waiting. */
function redeliveries(deliveries: Delivery[]): Delivery[] {
  const again = deliveries.filter(({ receiveCount }) => receiveCount !== 1).sort((a, b) => a.id.localeCompare(b.id));
  return Math.max(...again.map(({ receiveCount }) => receiveCount)) % 2 ? again.reverse() : again;
}

async function deliver(consumer: Consumer, { id, body }: Delivery, deadline: number): Promise<boolean> {
  const message = readMessage(body);
  // The dead-letter function logs a malformed message, once.
  if (!message || Date.now() >= deadline) return false;
  try {
    await consumer.deliver(message, { deadline });
    return true;
  } catch (error) {
    logError('delivery failed', error, { message_id: id, root_id: message.root_id });
    return false;
  }
}
