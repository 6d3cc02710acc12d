import { logError } from '../values/log.ts';
import type { Envelope, Message, Queue } from './queue.ts';

/** As the SQS queue's redrive policy. */
const MAX_DELIVERIES = 5;
const REDELIVERY_SECONDS = 1;
/** A timer may fire a millisecond early, and would then find nothing due. */
const TIMER_SLACK_MS = 2;

interface Consumers {
  deliver(message: Message): Promise<void>;
  deadLetter(message: Message): Promise<void>;
}

/** Hands messages straight to this process's runner. What a crash loses, the tick sends again. */
export class LocalQueue implements Queue {
  readonly #consumers: Consumers;
  readonly #timers = new Set<NodeJS.Timeout>();
  #closed = false;

  constructor(consumers: Consumers) {
    this.#consumers = consumers;
  }

  async send(envelopes: Envelope[]): Promise<string[]> {
    for (const { root_id, delay_seconds } of envelopes) this.#schedule({ root_id }, delay_seconds, 1);
    return envelopes.map(({ id }) => id);
  }

  close(): void {
    this.#closed = true;
    for (const timer of this.#timers) clearTimeout(timer);
  }

  #schedule(message: Message, delaySeconds: number, delivery: number): void {
    if (this.#closed) return;
    if (delaySeconds === 0) {
      void this.#deliver(message, delivery);
      return;
    }
    const timer = setTimeout(
      () => {
        this.#timers.delete(timer);
        void this.#deliver(message, delivery);
      },
      delaySeconds * 1000 + TIMER_SLACK_MS,
    );
    this.#timers.add(timer);
  }

  async #deliver(message: Message, delivery: number): Promise<void> {
    const dead = delivery > MAX_DELIVERIES;
    try {
      await (dead ? this.#consumers.deadLetter(message) : this.#consumers.deliver(message));
    } catch (error) {
      logError('delivery failed', error, { root_id: message.root_id, delivery });
      if (!dead) this.#schedule(message, REDELIVERY_SECONDS, delivery + 1);
    }
  }
}
