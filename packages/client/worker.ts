import { messageOf } from '../values/errors.ts';
import { Attempt, type Handler, REQUEST_MS } from './attempt.ts';
import { hasStatus, invalid } from './error.ts';
import { backoff, sleep } from './pause.ts';
import type { Abortable, WorkItem } from './shapes.ts';
import type { Transport } from './transport.ts';

/** Aborting `signal` stops the worker, as `stop` does. */
export interface WorkerOptions extends Abortable {
  /** Steps at once. 1 by default. */
  concurrency?: number;
  /** The longest pause between polls of an empty queue. 2 by default. */
  pollSeconds?: number;
  /** How long a stopping worker lets its handlers go on. 25 by default, under the 30 that container hosts allow. */
  graceSeconds?: number;
  /** Told of trouble that the worker outlives, such as a server that is away. By default it goes to the console. */
  onError?: (error: unknown) => void;
}

const MOST_CLAIMED = 1000;

export class Worker<Input> {
  /** Resolves when the worker has stopped. Rejects when the server refuses it, as for a key without `work.claim`. */
  readonly done: Promise<void>;
  readonly #stopping = new AbortController();
  readonly #attempts = new Map<Attempt<Input>, Promise<void>>();
  /** Ends the wait for a free place. */
  #wake = (): void => {};

  constructor(transport: Transport, queue: string, handler: Handler<Input>, options: WorkerOptions = {}) {
    const { concurrency = 1, graceSeconds = 25, signal } = options;
    if (!Number.isInteger(concurrency) || concurrency < 1) throw invalid('concurrency must be a whole number from 1');
    const stop = (): void => void this.stop();
    if (signal?.aborted) this.#stopping.abort();
    signal?.addEventListener('abort', stop);
    this.done = this.#poll(transport, queue, handler, { ...options, concurrency }).finally(() => {
      signal?.removeEventListener('abort', stop);
      return this.#drain(graceSeconds);
    });
  }

  /** Claims no more, and waits for the steps in hand. Those that outlast the grace are aborted and handed back. */
  stop(): Promise<void> {
    this.#stopping.abort();
    this.#wake();
    return this.done;
  }

  async #poll(
    transport: Transport,
    queue: string,
    handler: Handler<Input>,
    { concurrency, pollSeconds = 2, onError = warn }: WorkerOptions & { concurrency: number },
  ): Promise<void> {
    for (let misses = 0; !this.#stopping.signal.aborted;) {
      const limit = Math.min(concurrency - this.#attempts.size, MOST_CLAIMED);
      if (limit === 0) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
        continue;
      }
      // Stopping does not abort a claim, whose steps would then wait for their leases to run out.
      const claimed = await transport
        .post<{ items: WorkItem<Input>[] }>(['leases'], { queue, limit }, { signal: AbortSignal.timeout(REQUEST_MS) })
        .catch((error) => {
          if (hasStatus(error, 400, 401, 403, 404)) throw error;
          onError(error);
        });
      for (const item of claimed?.items ?? []) this.#begin(new Attempt(transport, item, onError), handler);
      if (claimed?.items.length) misses = 0;
      else await sleep(backoff(misses++, claimed ? pollSeconds * 1000 : undefined), this.#stopping.signal);
    }
  }

  #begin(attempt: Attempt<Input>, handler: Handler<Input>): void {
    const ended = attempt.run(handler).finally(() => {
      this.#attempts.delete(attempt);
      this.#wake();
    });
    this.#attempts.set(attempt, ended);
  }

  async #drain(graceSeconds: number): Promise<void> {
    const idle = new AbortController();
    void Promise.allSettled(this.#attempts.values()).then(() => idle.abort());
    await sleep(graceSeconds * 1000, idle.signal);
    await Promise.all([...this.#attempts.keys()].map((attempt) => attempt.abandon()));
  }
}

function warn(error: unknown): void {
  console.warn(`percolate worker: ${messageOf(error)}`);
}
