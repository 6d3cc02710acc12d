import type { RunEvent } from './events.ts';
import { sleep } from './pause.ts';
import type { Abortable, Approval, Decision, Run, RunStatus, RunSummary, Waiting } from './shapes.ts';
import type { Transport } from './transport.ts';

export interface StartOptions extends Abortable {
  /** A second start with it gives the first run. Without it one is made up, so that a retry starts no second run. */
  idempotencyKey?: string;
}

export interface RunFilter extends Abortable {
  workflow?: string;
  status?: RunStatus;
  kind?: RunSummary['kind'];
  parent?: string;
}

/** Under the minute after which many proxies close a silent connection. */
const WAIT_SECONDS = 50;
/** A server that is closing answers a wait at once. */
const BETWEEN_WAITS_MS = 100;

function isOver({ status, compensation }: Run): boolean {
  return status !== 'running' && status !== 'waiting' && compensation !== 'running';
}

export class Runs {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  get<Output = unknown>(id: string, { signal }: Abortable = {}): Promise<Run<Output>> {
    return this.#transport.call('GET', ['runs', id], { signal });
  }

  /** Newest first. */
  list(filter?: RunFilter): AsyncGenerator<RunSummary, void> {
    return this.#transport.list(['runs'], filter);
  }

  /** The run once it and its compensation have ended, however long that takes, and whether or not it succeeded. */
  async wait<Output = unknown>(id: string, { signal }: Abortable = {}): Promise<Run<Output>> {
    for (;;) {
      const run = await this.#transport.call<Run<Output>>('GET', ['runs', id], {
        query: { wait: WAIT_SECONDS },
        signal,
      });
      if (isOver(run)) return run;
      await sleep(BETWEEN_WAITS_MS, signal);
    }
  }

  /** The run from its start, and then live. */
  events(id: string, { signal }: Abortable = {}): AsyncGenerator<RunEvent, void> {
    return this.#transport.stream('GET', ['runs', id, 'events'], { signal });
  }

  cancel(id: string, { signal }: Abortable = {}): Promise<Run> {
    return this.#transport.call('POST', ['runs', id, 'cancel'], { signal });
  }

  retry(id: string, { signal }: Abortable = {}): Promise<Run> {
    return this.#transport.call('POST', ['runs', id, 'retry'], { signal });
  }

  /** `index` picks an item in a matrix of signals. */
  async signal(id: string, step: string, value: unknown, options: Abortable & { index?: number } = {}): Promise<void> {
    const { index, signal } = options;
    await this.#transport.post(['runs', id, 'signals', step], value, { query: { index }, signal });
  }
}

export class Workflow<Input extends object, Output> {
  readonly #transport: Transport;
  readonly #name: string;

  constructor(transport: Transport, name: string) {
    this.#transport = transport;
    this.#name = name;
  }

  start(input?: Input, { idempotencyKey = crypto.randomUUID(), signal }: StartOptions = {}): Promise<Run<Output>> {
    const headers = { 'idempotency-key': idempotencyKey };
    return this.#transport.post(['workflows', this.#name, 'runs'], { input }, { headers, signal, repeatable: true });
  }

  /** Starts a run and waits for its end. */
  async run(input?: Input, options?: StartOptions): Promise<Run<Output>> {
    const run = await this.start(input, options);
    return isOver(run) ? run : new Runs(this.#transport).wait(run.id, options);
  }
}

export class Approvals {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** The tool calls and signal steps that wait for the caller. */
  list(options?: Abortable): AsyncGenerator<Waiting, void> {
    return this.#transport.list(['approvals'], options);
  }

  async answer(
    { run, call }: Pick<Approval, 'run' | 'call'>,
    decision: boolean | Decision,
    { signal }: Abortable = {},
  ): Promise<void> {
    const body = typeof decision === 'boolean' ? { approved: decision } : decision;
    await this.#transport.post(['runs', run, 'approvals', call], body, { signal });
  }
}
