import { EventEmitter } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Database } from '../../database/database.ts';
import { StatementKilled } from '../../database/errors.ts';
import type { Network } from '../../outbound/network.ts';
import { LIMITS } from '../../values/limits.ts';
import { logError } from '../../values/log.ts';
import { type Allowance, claimsOf, type Progress, STEPS_PER_TRANSACTION } from '../progress.ts';
import type { Claim, RunEvent } from '../step.ts';
import { Activity } from './activity.ts';
import { attempt } from './attempt.ts';
import { Leases } from './leases.ts';
import { Recorder } from './recorder.ts';
import { Turnstile } from './turnstile.ts';

/** Calls in flight, past which this process takes on no more. */
const MAX_CALLS = 500;
/** The outbox writes a message for each so many ready steps. */
const CLAIMS_PER_MESSAGE = 100;
/** Fewer than the pool's connections, so that slow SQL steps cannot starve heartbeats and results. */
const CONCURRENT_ADVANCES = 6;
/** Kept back from the invocation's time, for recording the last result and relaying. */
const WIND_DOWN_SECONDS = 10;
/** In-database steps go on only while a statement's default timeout still fits. */
const SQL_SECONDS = 30;

export interface RunnerOptions {
  database: Database;
  network: Network;
  leaseSeconds: number;
  relay(): Promise<void>;
  onEnded(runIds: string[]): void;
}

/** Takes runs forward: claims steps, makes their calls, records the results, and runs ahead while there is time. */
export class Runner {
  readonly leases: Leases;
  /** By root run. */
  readonly events = new EventEmitter<Record<string, [RunEvent]>>().setMaxListeners(0);
  readonly #options: RunnerOptions;
  readonly #recorder: Recorder;
  readonly #activity = new Activity((error, root_id) => logError('run left for the tick', error, { root_id }));
  readonly #turnstile = new Turnstile(CONCURRENT_ADVANCES, () => this.#closing || this.leases.size < MAX_CALLS);
  #closing = false;

  constructor(options: RunnerOptions) {
    this.#options = options;
    this.leases = new Leases(options.database, options.leaseSeconds);
    this.#recorder = new Recorder(options.database, {
      allowance: (reports) =>
        this.allowance(Math.min(...reports.map(({ root_id }) => this.#activity.deadline(root_id))), reports.length),
      callsInFlight: () => this.leases.size,
      absorb: (progress, [first]) => first && this.absorb(progress, first.root_id),
      givingUp: () => this.#closing,
    });
  }

  /** Does what is due in a root run, and resolves when this process has nothing more to do for it. */
  deliver(rootId: string, deadline = Infinity): Promise<void> {
    this.#activity.run(rootId, () => this.#advance(rootId, true), deadline);
    return this.#activity.quiet(rootId);
  }

  /** Takes up what a start left. Like a delivery, it resolves when this process has nothing more to do for the run. */
  begin(progress: Progress, rootId: string, deadline: number): Promise<void> {
    this.#activity.run(rootId, async () => this.absorb(progress, rootId), deadline);
    return this.#activity.quiet(rootId);
  }

  isWorkingOn(rootId: string): boolean {
    return this.#activity.isUnderWay(rootId);
  }

  /** `freed` counts the calls that the same round trip ends. */
  allowance(deadline = Infinity, freed = 0): Allowance {
    const seconds = this.#closing
      ? 0
      : Math.min((deadline - Date.now()) / 1000 - WIND_DOWN_SECONDS, LIMITS.callSeconds);
    const room = Math.min(MAX_CALLS - this.leases.size, CLAIMS_PER_MESSAGE) + freed;
    const stays = seconds > SQL_SECONDS;
    return {
      steps: STEPS_PER_TRANSACTION,
      user_sql: stays,
      claims: seconds > 0 ? Math.max(room, 0) : 0,
      seconds,
      lease_seconds: this.#options.leaseSeconds,
      stays,
    };
  }

  /** Takes up what a transition left, as part of the work on this root. */
  absorb(progress: Progress, rootId: string): void {
    for (const claim of claimsOf(progress)) this.#activity.run(claim.root_id, () => this.#perform(claim));
    for (const unfinished of progress.unfinished) this.#activity.run(unfinished, () => this.#advance(unfinished));
    if (progress.announced) this.#activity.run(rootId, this.#options.relay);
    for (const runId of progress.ended) this.#activity.markEnded(runId);
    this.#options.onEnded(progress.ended);
  }

  /** Aborts the calls in flight and gives their leases back. */
  async close(): Promise<void> {
    this.#closing = true;
    this.leases.abortAll();
    this.#turnstile.admit();
    await this.#activity.allQuiet();
  }

  #advance(rootId: string, delivered = false): Promise<void> {
    const { database } = this.#options;
    return this.#turnstile.pass(rootId, async () => {
      if (this.#closing && delivered) return;
      const allowance = this.allowance(this.#activity.deadline(rootId));
      // A delivery always tries its in-database steps, or a short invocation would pass the message on for ever.
      allowance.user_sql ||= delivered;
      const progress = await database.call<Progress>('advance', { rootId, allowance }).catch((error) => {
        if (!(error instanceof StatementKilled)) throw error;
        return database.call<Progress>('report_stall', { rootId, reason: error.message, maxStalls: 1 });
      });
      this.absorb(progress, rootId);
    });
  }

  async #perform(claim: Claim): Promise<void> {
    const { database, network, relay } = this.#options;
    const controller = this.leases.hold(claim.lease);
    if (this.#closing) this.leases.abortAll();
    try {
      // The recorder sends its next batch first, so that Postgres works while these calls go out.
      await nextTurn();
      const deadline = this.#activity.deadline(claim.root_id) - WIND_DOWN_SECONDS * 1000;
      const emit = (event: RunEvent): void => void this.events.emit(claim.root_id, event);
      const outbound = network.forTenant(claim.tenant_id);
      await this.#recorder.record(await attempt(claim, { database, outbound, deadline, emit, relay }, controller));
    } finally {
      this.leases.drop(claim.lease);
      this.#turnstile.admit();
    }
  }
}
