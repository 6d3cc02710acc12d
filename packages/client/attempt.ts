// One attempt at a work step: its heartbeats, its handler and its report.
import { messageOf } from '../values/errors.ts';
import { hasStatus, isPassing } from './error.ts';
import { backoff, sleep } from './pause.ts';
import type { WorkItem } from './shapes.ts';
import { type Transport, toJson } from './transport.ts';

export interface WorkContext extends Omit<WorkItem, 'input' | 'lease' | 'lease_seconds'> {
  /** Aborts when the run is cancelled, the lease is lost, or a stopping worker's grace is over. */
  signal: AbortSignal;
}

export type Handler<Input> = (input: Input, context: WorkContext) => unknown;

/** Thrown by a handler when another attempt would not help. */
export class TerminalError extends Error {
  override readonly name = 'TerminalError';
}

/** A heartbeat is also how a cancellation arrives, so even a long lease has one this often. */
const LONGEST_BEAT_MS = 2000;
/** For a server that takes a request and never answers. */
export const REQUEST_MS = 30_000;

export class Attempt<Input> {
  readonly #transport: Transport;
  readonly #item: WorkItem<Input>;
  readonly #onError: (error: unknown) => void;
  readonly #work = new AbortController();
  readonly #reported = new AbortController();
  #expiry: ReturnType<typeof setTimeout> | undefined;
  #report: Promise<void> | undefined;
  #lost = false;

  constructor(transport: Transport, item: WorkItem<Input>, onError: (error: unknown) => void) {
    this.#transport = transport;
    this.#item = item;
    this.#onError = onError;
  }

  /** Never rejects. */
  async run(handler: Handler<Input>): Promise<void> {
    const { input, lease: _lease, lease_seconds: _seconds, ...context } = this.#item;
    const { signal } = this.#work;
    void this.#keepLease();
    try {
      const result = await handler(input, { ...context, signal });
      // A handler that was told to stop may return having done only part.
      signal.throwIfAborted();
      await this.#end('complete', toJson({ result }));
    } catch (error) {
      await this.#fail(error);
    }
  }

  /** Hands the step back without waiting for a handler that may ignore its signal. */
  abandon(): Promise<void> {
    const reason = new Error('the worker stopped');
    this.#lose(reason);
    return this.#fail(reason);
  }

  #fail(error: unknown): Promise<void> {
    const terminal = error instanceof TerminalError;
    return this.#end('fail', toJson({ error: messageOf(error), terminal, uncertain: this.#work.signal.aborted }));
  }

  #lose(reason: unknown): void {
    this.#lost = true;
    this.#work.abort(reason);
  }

  async #keepLease(): Promise<void> {
    const leaseMs = this.#item.lease_seconds * 1000;
    const renewed = (): void => {
      clearTimeout(this.#expiry);
      if (this.#reported.signal.aborted) return;
      // A longer delay overflows the timer, which then fires at once.
      this.#expiry = setTimeout(() => this.#lose(new Error('the lease ran out')), Math.min(leaseMs, 2 ** 31 - 1));
    };
    renewed();
    for (;;) {
      await sleep(Math.min(leaseMs / 3, LONGEST_BEAT_MS), this.#reported.signal);
      if (this.#reported.signal.aborted || this.#lost) return;
      await this.#send('heartbeat').then(renewed, (error) => {
        if (!hasStatus(error, 409)) this.#onError(error);
        else if (!this.#report) this.#lose(error);
      });
    }
  }

  #end(action: 'complete' | 'fail', body: string): Promise<void> {
    this.#report ??= this.#deliver(action, body).finally(() => {
      this.#reported.abort();
      clearTimeout(this.#expiry);
    });
    return this.#report;
  }

  /** Repeated for as long as the lease may hold, since a second report is only a 409. */
  async #deliver(action: 'complete' | 'fail', body: string): Promise<void> {
    for (let misses = 0; ; misses++) {
      try {
        return await this.#send(action, body);
      } catch (error) {
        if (hasStatus(error, 409)) return;
        this.#onError(error);
        if (action === 'complete' && hasStatus(error, 400, 413)) {
          return this.#deliver('fail', toJson({ error: error.message, terminal: true, uncertain: true }));
        }
        if (this.#lost || !(isPassing(error) || error instanceof DOMException)) return;
      }
      await sleep(backoff(misses), this.#work.signal);
    }
  }

  #send(action: string, body?: string): Promise<void> {
    const signal = AbortSignal.timeout(REQUEST_MS);
    return this.#transport.call('POST', ['leases', this.#item.lease, action], { body, signal });
  }
}
