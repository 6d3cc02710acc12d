import type { PlacedEvent } from '../../agent/placing.ts';
import type { Actor, Routines } from '../../database/database.ts';
import type { Message } from '../../models/chat.ts';
import type { Engine } from '../engine.ts';
import type { RunEvent } from '../step.ts';
import { pauses, type StepView } from '../waiting.ts';
import { Drafts } from './drafts.ts';
import type { Place, Reading, RunState, Update } from './updates.ts';

/** Events held for a slow reader. Past that they are dropped, and it catches up from rows. */
const BACKLOG = 2000;
const PAGE_MESSAGES = 100;
/** How long events from this process may flow with no read, each of which checks the caller's key. */
const UNCHECKED_MS = 2000;

/**
 * Follows one run as a user. Rows are the truth, and events from this process only bring it sooner and in pieces, so
 * nothing is lost when a turn moves to another process. It works only when it is read.
 */
export class Follower {
  readonly #engine: Engine;
  readonly #database: Routines;
  readonly #runId: string;
  readonly #signal: AbortSignal;
  readonly #drafts = new Drafts();
  /** By turn: the index of the last message that was passed on. */
  readonly #seen: Record<string, number> = {};
  readonly #steps = new Map<string, 'step_started' | 'step_finished'>();
  /** By step: the attempt whose events are known to follow on from what was passed on. */
  readonly #leases = new Map<string, string>();
  #backlog: RunEvent[] = [];
  #behind = false;
  #here = false;
  #checkedAt = Date.now();
  #wake = (): void => {};

  /** It listens until `updates` ends or the signal aborts. */
  constructor(engine: Engine, user: Actor, runId: string, signal: AbortSignal) {
    this.#engine = engine;
    this.#database = engine.database.as(user);
    this.#runId = runId;
    this.#signal = signal;
    if (signal.aborted) return;
    engine.events.on(runId, this.#hear);
    signal.addEventListener('abort', this.close);
  }

  /** For an agent's run that was started here and is heard from its beginning: no row is read until `quiet`. */
  takenHere(quiet: Promise<void>): void {
    this.#here = true;
    void quiet.then(() => {
      this.#here = false;
      this.#wake();
    });
  }

  readonly close = (): void => {
    this.#engine.events.off(this.#runId, this.#hear);
    this.#signal.removeEventListener('abort', this.close);
    this.#wake();
  };

  /** What has been recorded and not yet passed on. Refuses a run that the user may not see. */
  async *catchUp(): AsyncGenerator<Update, RunState> {
    this.#behind = false;
    for (;;) {
      const args = { runId: this.#runId, seen: this.#seen, limit: PAGE_MESSAGES };
      const { steps, messages, ...state } = await this.#database.call<Reading>('follow_run', args);
      this.#checkedAt = Date.now();
      const cutIn = messages[PAGE_MESSAGES - 1]?.step;
      for (const { id, status } of steps) {
        const open = status === 'running' || status === 'waiting';
        const told = this.#steps.get(id);
        if (!told || (open && told === 'step_finished')) yield* this.#step('step_started', id, status, state);
        for (const { step, message, ...place } of messages) if (step === id) yield* this.#complete(place, message);
        if (id === cutIn) break;
        if (!open && this.#steps.get(id) === 'step_started') yield* this.#step('step_finished', id, status, state);
      }
      if (!steps.some(({ id }) => id === cutIn)) return state;
    }
  }

  /** Ends with an `end` unless the signal aborts. `until` is in epoch milliseconds. */
  async *updates(until: number): AsyncGenerator<Update> {
    const { waiting } = this.#engine;
    const pause = pauses();
    let midReply = false;
    try {
      while (!this.#signal.aborted) {
        if (Date.now() - this.#checkedAt > UNCHECKED_MS) await this.#checkCaller();
        const late = Date.now() >= until || waiting.closed;
        const heard = this.#behind || late ? undefined : this.#backlog.shift();
        if (heard) {
          yield* this.#pass(heard);
          midReply = heard.event.type !== 'message';
          continue;
        }
        // The pause starts before the read, so that an event or an ending between the two is not missed.
        const { woken, wake } = waiting.sleep(this.#runId, pause.next().value);
        this.#wake = wake;
        // Between two deltas there is no need to read, unless a whole pause goes by.
        if (this.#behind || late || !(this.#here || midReply)) {
          const state = yield* this.catchUp();
          if (state.over || state.approvals.length > 0 || late) {
            wake();
            yield* this.#drafts.discardAll();
            return yield { type: 'end', state };
          }
        }
        midReply = false;
        await woken;
      }
    } finally {
      this.close();
    }
  }

  async #checkCaller(): Promise<void> {
    await this.#database.call('now');
    this.#checkedAt = Date.now();
  }

  readonly #hear = (event: RunEvent): void => {
    // Child runs and a matrix's children are heard under the same root.
    if (!event.claim.lease.startsWith(this.#runId) || !event.claim.lease.includes('_-1_')) return;
    if (this.#backlog.push(event) > BACKLOG) [this.#backlog, this.#behind] = [[], true];
    this.#wake();
  };

  async *#pass({ claim, event }: RunEvent): AsyncGenerator<Update> {
    // Earlier attempts may have been made elsewhere.
    const first = this.#here && this.#leases.size === 0 && claim.attempt === 1;
    if (!first && this.#leases.get(claim.name) !== claim.lease) yield* this.catchUp();
    this.#leases.set(claim.name, claim.lease);

    const { at, via = [], ...content } = event as PlacedEvent;
    // A question is not emitted, and must not turn up in rows after a part of its reply.
    const seen = this.#seen[at.turn] ?? 0;
    this.#seen[at.turn] = seen;
    if (at.index <= seen) return;
    const place = { turn: at.turn, index: at.index, via };
    if (content.type === 'message') yield* this.#complete(place, content.message);
    else if (content.type === 'discard') yield* this.#drafts.discard(at.turn);
    else yield* this.#drafts.extend(place, content, at.piece);
  }

  #complete(place: Place, message: Message): Iterable<Update> {
    this.#seen[place.turn] = place.index;
    return this.#drafts.complete(place, message);
  }

  #step(
    type: 'step_started' | 'step_finished',
    step: string,
    status: StepView['status'],
    { kind }: RunState,
  ): Update[] {
    this.#steps.set(step, type);
    // An agent's run is its one step.
    return kind === 'agent' ? [] : [{ type, step, status }];
  }
}
