import { setTimeout as sleep } from 'node:timers/promises';
import type { Actor, Arguments, Database } from '../database/database.ts';
import type { Network } from '../outbound/network.ts';
import { noteEndings } from '../telemetry/endings.ts';
import { logError } from '../values/log.ts';
import { deadLetter } from './dead-letter.ts';
import { LocalQueue } from './local-queue.ts';
import type { Progress } from './progress.ts';
import type { Message, Queue } from './queue.ts';
import { relayOutbox } from './relay.ts';
import { Runner } from './runner/runner.ts';
import { type Reading, type Started, Starter, type StartRequest } from './start.ts';
import { type TickOptions, tick } from './tick.ts';
import { type RunView, Waiting } from './waiting.ts';

const DEFAULT_LEASE_SECONDS = 20;
const LOCAL_TICK_MS = 1000;
const LOCAL_GRACE_SECONDS = 5;

export interface EngineOptions {
  database: Database;
  network: Network;
  /** Without one, steps run in this process. */
  queue?: Queue;
  /** How long a dead runner's steps wait before they go on. */
  leaseSeconds?: number;
  /** How long its ticks keep finished runs. */
  retentionDays?: number;
}

/** What the routes and the functions call. Postgres makes every decision; this carries them out. */
export class Engine {
  readonly database: Database;
  readonly network: Network;
  readonly leaseSeconds: number;
  readonly #retentionDays: number | undefined;
  readonly #queue: Queue;
  readonly #runner: Runner;
  readonly #starter: Starter;
  readonly #waiting = new Waiting((runId) => this.#runner.isWorkingOn(runId));
  readonly #closing = new AbortController();
  #serving: Promise<unknown> | undefined;

  constructor({ database, network, queue, leaseSeconds = DEFAULT_LEASE_SECONDS, retentionDays }: EngineOptions) {
    this.database = database;
    this.network = network;
    this.leaseSeconds = leaseSeconds;
    this.#retentionDays = retentionDays;
    this.#queue = queue ?? new LocalQueue(this);
    // Where a slow statement can only be killed, it would take the new run with it.
    this.#starter = new Starter(database.driver.cancelsStatements);
    this.#runner = new Runner({
      database,
      network,
      leaseSeconds,
      relay: () => this.#relayCommitted(),
      onEnded: (runIds) => this.#noteEnded(runIds),
    });
  }

  async start(user: Actor, request: StartRequest, reading?: Reading): Promise<Started> {
    if (this.#queue instanceof LocalQueue) return this.startHere(user, request, { reading });
    const started = await this.#starter.start(this.database.as(user), request, {}, reading);
    await this.follow(started.progress);
    return started;
  }

  /** Starts a run, and waits for it as `wait` does. */
  async run(
    user: Actor,
    request: StartRequest,
    seconds: number,
    { steps = true } = {},
  ): Promise<{ run: RunView; created: boolean }> {
    const { id, created, run } = await this.start(user, request, { steps, onlyIfOver: seconds > 0 });
    return { created, run: run ?? (await this.wait(user, id, seconds, { steps })) };
  }

  /**
   * Starts a run and claims its first steps in one call, so that `watch` sees them from the beginning. On Lambda, await
   * `quiet` before replying. If this process dies, the run goes on elsewhere like any other.
   */
  async startHere(
    user: Actor,
    request: StartRequest,
    { deadline = Infinity, watch, reading }: { deadline?: number; watch?(runId: string): void; reading?: Reading } = {},
  ): Promise<Started & { quiet: Promise<void> }> {
    const started = await this.#starter.start(
      this.database.as(user),
      request,
      this.#runner.allowance(deadline),
      reading,
    );
    const { id, progress } = started;
    watch?.(id);
    const working = progress ? this.#runner.begin(progress, id, deadline) : Promise.resolve();
    return { ...started, quiet: working.catch((error) => logError('run left for the tick', error, { root_id: id })) };
  }

  /** What the turns of a root run emit, when they are taken in this process. It checks no permission. */
  get events(): Runner['events'] {
    return this.#runner.events;
  }

  get waiting(): Waiting {
    return this.#waiting;
  }

  wait(user: Actor, runId: string, seconds: number, { steps = true } = {}): Promise<RunView> {
    return this.#waiting.until(this.database.as(user), runId, seconds, steps);
  }

  /** Calls a routine that moves runs, as this user. */
  async change(user: Actor, routine: string, args: Arguments): Promise<void> {
    await this.follow(await this.database.as(user).call<Progress | null>(routine, args));
    // Calls of a run that has just been cancelled stop now, rather than at the next heartbeat.
    await this.#runner.leases.renew();
  }

  /** Sees to what a transition that claimed nothing has left. */
  async follow(progress: Progress | null): Promise<void> {
    this.#noteEnded(progress?.ended ?? []);
    if (progress?.announced) await this.#relayCommitted();
  }

  deliver({ root_id }: Message, { deadline }: { deadline?: number } = {}): Promise<void> {
    return this.#runner.deliver(root_id, deadline);
  }

  deadLetter(message: Message): Promise<void> {
    return deadLetter(this.database, this.#queue, message);
  }

  relay(options: { afterTransaction?: string } = {}): Promise<void> {
    return relayOutbox(this.database, this.#queue, options);
  }

  tick(options?: TickOptions): Promise<void> {
    return tick(this.database, this.#queue, { retentionDays: this.#retentionDays, ...options });
  }

  /** Takes up what an earlier process left. Until closed, it ticks, and relays when a SQL client rings. */
  async serve({ exclusive }: { exclusive: boolean }): Promise<void> {
    if (exclusive) await this.database.call('expire_runner_leases');
    await this.tick({ graceSeconds: 0 });
    const listening = this.database.driver.listen?.('p8_outbox', () => this.#relayCommitted(), this.#closing.signal);
    this.#serving = Promise.all([this.#keepTicking(), listening]);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    if (this.#queue instanceof LocalQueue) this.#queue.close();
    this.#waiting.close();
    await Promise.all([this.#serving, this.#runner.close()]);
  }

  #noteEnded(runIds: string[]): void {
    this.#waiting.wake(runIds);
    noteEndings(this.database, runIds);
  }

  async #keepTicking(): Promise<void> {
    const { signal } = this.#closing;
    while (await sleep(LOCAL_TICK_MS, true, { signal }).catch(() => false)) {
      await this.tick({ graceSeconds: LOCAL_GRACE_SECONDS }).catch((error) => logError('tick failed', error));
    }
  }

  /** The change is committed, so a failure to send must not look like a failure to make it. The tick sends it later. */
  #relayCommitted(): Promise<void> {
    return this.relay().catch((error) => logError('relay failed', error));
  }
}
