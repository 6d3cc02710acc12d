import { setMaxListeners } from 'node:events';
import type { Database } from '../../database/database.ts';
import { logError } from '../../values/log.ts';
import { Interruption } from './attempt.ts';

/** Also how soon a call in flight learns that its run was cancelled. */
const HEARTBEAT_MS = 1000;

/** Keeps this process's leases alive with one call a heartbeat, and aborts the attempts whose lease has ended. */
export class Leases {
  readonly #database: Database;
  readonly #leaseSeconds: number;
  readonly #held = new Map<string, AbortController>();
  #timer: NodeJS.Timeout | undefined;
  #renewing = false;

  constructor(database: Database, leaseSeconds: number) {
    this.#database = database;
    this.#leaseSeconds = leaseSeconds;
  }

  get size(): number {
    return this.#held.size;
  }

  hold(lease: string): AbortController {
    const controller = new AbortController();
    // Each of an attempt's calls listens to it, and a turn makes many.
    setMaxListeners(0, controller.signal);
    this.#held.set(lease, controller);
    this.#timer ??= setInterval(() => this.renew(), Math.min(HEARTBEAT_MS, (this.#leaseSeconds * 1000) / 5));
    return controller;
  }

  drop(lease: string): void {
    this.#held.delete(lease);
    if (this.#held.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  abortAll(): void {
    for (const controller of this.#held.values()) controller.abort(new Interruption('the runner is shutting down'));
  }

  async renew(): Promise<void> {
    if (this.#renewing || this.#held.size === 0) return;
    this.#renewing = true;
    try {
      const args = { leases: [...this.#held.keys()], leaseSeconds: this.#leaseSeconds };
      for (const lease of await this.#database.call<string[]>('renew_leases', args)) {
        this.#held.get(lease)?.abort(new Interruption('the lease has ended'));
      }
    } catch (error) {
      logError('heartbeat failed', error);
    } finally {
      this.#renewing = false;
    }
  }
}
