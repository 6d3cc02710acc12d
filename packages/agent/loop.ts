import type { ChatModel, Delta, Discard, Message, Reply, ToolCall, ToolOffer, ToolResult } from '../models/chat.ts';
import { Failure, Pause } from '../values/errors.ts';
import type { Json } from '../values/json.ts';

/** Deltas as they stream in, which are not stored, and each message once it is. */
export type TurnEvent = (Delta | Discard | { type: 'message'; message: Message }) & {
  /** In a delegate's turn: the calls that led to it, from the top down. */
  via?: { call_id: string; agent: string }[];
};

export interface Toolbox {
  offers(): ToolOffer[];
  /** `place` names the call within the turn, and is the same for every attempt. A tool's failure is a result. */
  run(call: ToolCall, place: string): Promise<ToolResult>;
}

/** Each method is one transaction, which is refused once the step's lease is lost. */
export interface TurnStore {
  record(messages: Message[]): Promise<void>;
  answer(messages: Message[], output: Json): Promise<void>;
  abandon(messages: Message[]): Promise<void>;
}

/** What a reply means for the turn. `feedback` is for the model, and is recorded with the reply. */
export type Verdict = { feedback: Message[] } & (
  | { outcome: 'go_on' }
  | { outcome: 'answer'; output: Json }
  | { outcome: 'fail'; reason: string }
);

export interface Turn {
  system(): string;
  /** What the model is shown of earlier turns. */
  history: Message[];
  /** This turn so far: its question, and whatever earlier attempts recorded. The loop adds to it. */
  messages: Message[];
  /** Model calls, over all attempts. */
  limit: number;
  /** When this process has to stop, in epoch milliseconds. */
  deadline: number;
  model: ChatModel;
  tools: Toolbox;
  store: TurnStore;
  judge(reply: Reply, earlier: Message[]): Verdict;
  emit(event: TurnEvent): void;
}

/** Time for a slow reply or a tool call. A step is claimed only with more than this left, so each claim gets on. */
const RESERVE_MS = 120_000;

/** Goes on from the recorded messages until there is an answer. Starting and resuming are the same thing. */
export async function runTurn(turn: Turn): Promise<Json> {
  const { system, history, messages, limit, model, tools, store, judge, emit } = turn;
  for (;;) {
    pauseNear(turn.deadline);
    await runOpenCalls(turn);
    pauseNear(turn.deadline);
    const reply = await model({ system: system(), tools: tools.offers(), messages: [...history, ...messages] }, emit);
    const verdict = judge(reply, messages);
    const group = [reply, ...verdict.feedback];

    if (verdict.outcome === 'answer') {
      await store.answer(group, verdict.output);
      add(turn, group);
      return verdict.output;
    }
    const calls = messages.filter(({ role }) => role === 'assistant').length + 1;
    if (verdict.outcome === 'fail' || calls >= limit) {
      await store.abandon(group);
      add(turn, group);
      throw new Failure(
        verdict.outcome === 'fail' ? verdict.reason : `no answer within the limit of ${limit} model calls`,
      );
    }
    await store.record(group);
    add(turn, group);
  }
}

/** Runs side by side the calls of the last reply that have no result yet, and records each result as it comes. */
async function runOpenCalls(turn: Turn): Promise<void> {
  const { messages, tools, store } = turn;
  const at = messages.findLastIndex(({ role }) => role === 'assistant');
  const answered = new Set(messages.slice(at).map((message) => message.role === 'tool' && message.call_id));
  // Recorded one at a time: each takes the next position in the branch.
  let recorded = Promise.resolve();
  const running = ((messages[at] as Reply | undefined)?.calls ?? []).map(async (call, index) => {
    if (answered.has(call.id)) return;
    const result = await tools.run(call, `${at}.${index}`);
    recorded = recorded.then(() => store.record([result])).then(() => add(turn, [result]));
    await recorded;
  });
  // When one is interrupted, the others still get to record what they have done.
  const errors = (await Promise.allSettled(running)).flatMap((call) =>
    call.status === 'rejected' ? [call.reason] : [],
  );
  // Nothing would wake the turn for a call that has to go again, so a wait for others gives way to it.
  if (errors.length > 0)
    throw errors.find((error) => !(error instanceof Pause) || error.seconds !== undefined) ?? errors[0];
}

function pauseNear(deadline: number): void {
  if (deadline - Date.now() < RESERVE_MS) throw new Pause('this invocation is running out of time', 0);
}

function add({ messages, emit }: Turn, recorded: Message[]): void {
  messages.push(...recorded);
  for (const message of recorded) emit({ type: 'message', message });
}
