import type { z } from 'zod';
import { nameOf } from './agent-document.ts';
import { hasStatus, isPassing, noAnswer, PercolateError } from './error.ts';
import type { RunEvent, TerminalEvent } from './events.ts';
import { backoff, sleep } from './pause.ts';
import { revive } from './revive.ts';
import { Approvals, type StartOptions } from './runs.ts';
import type { Approval, Decision, Turn } from './shapes.ts';
import { type Sending, type Transport, toJson } from './transport.ts';

export interface AskOptions extends StartOptions {
  /** The id or name of a session of yours. A new name starts one. */
  session?: string;
  model?: string;
  /** Decides each tool call that waits for approval. Without it, such a turn is an error that has the `turn`. */
  approve?: (approval: Approval) => boolean | Decision | Promise<boolean | Decision>;
}

/** The last event of a stream that has an answer. */
export type AnswerEvent<Output> = { type: 'ANSWER' } & Turn<Output>;

export class Agent<Output> {
  readonly #transport: Transport;
  readonly #schema: z.ZodObject | undefined;
  readonly #name: string;

  constructor(transport: Transport, agent: z.ZodObject | string) {
    this.#transport = transport;
    this.#schema = typeof agent === 'string' ? undefined : agent;
    this.#name = nameOf(agent);
  }

  /** Resolves only with an answer, however long the turn takes. */
  async ask(input: string | object, options: AskOptions & { limit?: number } = {}): Promise<Turn<Output>> {
    const { session, model, limit, signal, idempotencyKey = crypto.randomUUID() } = options;
    // Under one key, each further request rejoins the turn.
    const sending = { headers: { 'idempotency-key': idempotencyKey }, signal, repeatable: true };
    const path = ['agents', this.#name, 'turns'];
    for (;;) {
      const turn = await this.#transport.post<Turn>(path, { input, session, model, limit }, sending);
      const answer = await this.#settle(turn, options);
      if (answer) return answer;
      await sleep(backoff(0), signal);
    }
  }

  /** After an approval or a lost connection it rejoins the turn, with a `MESSAGES_SNAPSHOT` of all that came before. */
  async *stream(
    input: string,
    options: AskOptions = {},
  ): AsyncGenerator<Exclude<RunEvent, TerminalEvent> | AnswerEvent<Output>, void> {
    const { model, signal, idempotencyKey: runId = crypto.randomUUID(), session = runId } = options;
    const messages = [{ id: runId, role: 'user', content: input }];
    const body = toJson({ threadId: session, runId, messages, forwardedProps: { model } });
    const told = { run: '', session };
    for await (const event of this.#rejoining({ body, signal })) {
      if (event.type === 'RUN_FINISHED' || event.type === 'RUN_ERROR') {
        const answer = await this.#settle({ ...told, ...outcomeOf(event) }, options);
        if (answer) return yield { type: 'ANSWER', ...answer };
      } else if (event.type !== 'RUN_STARTED') yield event;
      else if (!told.run) {
        told.run = event.metadata.run;
        yield event;
      }
    }
  }

  /** One stream of the turn after another, until the reader stops or too many in a row break. */
  async *#rejoining(sending: Sending): AsyncGenerator<RunEvent> {
    for (let misses = 0; ; misses++) {
      try {
        let ended = false;
        for await (const event of this.#transport.stream<RunEvent>('POST', ['agents', this.#name, 'ag-ui'], sending)) {
          if (event.type === 'RUN_ERROR' && event.code === 'stream_failed') throw noAnswer(event.message);
          ended = event.type === 'RUN_FINISHED' || event.type === 'RUN_ERROR';
          yield event;
        }
        if (!ended) throw noAnswer('the stream ended before the turn did');
        misses = -1;
      } catch (error) {
        if (!isPassing(error) || misses >= this.#transport.retries) throw error;
      }
      await sleep(backoff(misses), sending.signal);
    }
  }

  /** Undefined while the turn goes on. */
  async #settle(turn: Turn, { approve, signal }: AskOptions): Promise<Turn<Output> | undefined> {
    const { run, status, approvals } = turn;
    if (status === 'succeeded') return { ...turn, output: revive(this.#schema, turn.output) as Output };
    if (status === 'failed') throw unanswered(turn, 502, turn.error ?? `run ${run} failed`);
    if (status === 'cancelled') throw unanswered(turn, 409, `run ${run} was cancelled`);
    for (const approval of approvals) {
      if (!approve) throw unanswered(turn, 409, `run ${run} waits for approval of ${approval.tool}; pass "approve"`);
      await new Approvals(this.#transport).answer(approval, await approve(approval), { signal }).catch((error) => {
        // Someone else was quicker.
        if (!hasStatus(error, 409)) throw Object.assign(error, error instanceof PercolateError && { turn });
      });
    }
    return undefined;
  }
}

function unanswered(turn: Turn, status: number, detail: string): PercolateError {
  return Object.assign(new PercolateError({ status, title: 'Turn Without Answer', detail }), { turn });
}

function outcomeOf(event: TerminalEvent): Omit<Turn, 'run' | 'session'> {
  const { inputTokens = 0, cachedInputTokens = 0, outputTokens = 0 } = event.usage?.[0] ?? {};
  const usage = { input_tokens: inputTokens, cached_input_tokens: cachedInputTokens, output_tokens: outputTokens };
  const plain = { output: null, error: null, approvals: [], usage };
  if (event.type === 'RUN_ERROR') {
    return event.code === 'run_failed'
      ? { ...plain, status: 'failed', error: event.message }
      : { ...plain, status: 'running' };
  }
  const { outcome, result = null } = event;
  if (outcome.type === 'interrupt') {
    return { ...plain, status: 'waiting', approvals: outcome.interrupts.map(({ metadata }) => metadata) };
  }
  return { ...plain, status: outcome.type === 'success' ? 'succeeded' : 'cancelled', output: result };
}
