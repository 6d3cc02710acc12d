import type { Message as ShownMessage, SubagentStartedEvent } from '@ag-ui/core';
import type { Place, Update } from '../../engine/following/updates.ts';
import type { ToolResult } from '../../models/chat.ts';
import { type AgUiEvent, messageId } from './events.ts';
import { ReplyTelling } from './reply.ts';

type Subagent = Omit<SubagentStartedEvent, 'type'>;

/** Turns a run's updates into AG-UI events, and keeps the messages that the client has made of them. */
export class Telling {
  readonly #messages: Map<string, ShownMessage>;
  readonly #showsQuestions: boolean;
  /** By turn: its latest reply. */
  readonly #replies = new Map<string, ReplyTelling>();
  /** By turn. One that has ended stays, as undefined, since its id may not be used again. */
  readonly #subagents = new Map<string, Subagent | undefined>();
  readonly #openSteps = new Set<string>();

  /** `known` ends with the question. Without it, questions are told too. */
  constructor(known?: ShownMessage[]) {
    this.#messages = new Map(known?.map((message) => [message.id, message]));
    this.#showsQuestions = !known;
  }

  get messages(): ShownMessage[] {
    return [...this.#messages.values()];
  }

  *tell(update: Exclude<Update, { type: 'end' }>): Generator<AgUiEvent> {
    if (!('place' in update)) {
      const { type, step: stepName, status } = update;
      if (type === 'step_started') this.#openSteps.add(stepName);
      else this.#openSteps.delete(stepName);
      return yield type === 'step_started'
        ? { type: 'STEP_STARTED', stepName }
        : { type: 'STEP_FINISHED', stepName, metadata: { status } };
    }
    const { place } = update;
    const id = messageId(place);
    yield* this.#enter(place);
    const subagentRunId = this.#subagents.get(place.turn)?.subagentRunId;
    if (place.via.length > 0 && !subagentRunId) return;
    let reply = this.#replies.get(place.turn);

    if (update.type === 'delta') {
      if (reply?.message.id !== id) {
        yield* reply?.close() ?? [];
        reply = new ReplyTelling(id, subagentRunId);
        this.#replies.set(place.turn, reply);
      }
      yield* reply.add(update.delta);
      if (reply.message.content || reply.message.toolCalls) this.#messages.set(id, reply.message);
    } else if (update.type === 'discard') {
      yield* reply?.close() ?? [];
      this.#replies.delete(place.turn);
      // The protocol's only way to take a message back.
      if (this.#messages.delete(id)) yield this.snapshot();
    } else if (update.message.role === 'assistant') {
      yield* reply?.close(true) ?? [];
    } else if (update.message.role === 'tool') {
      if (reply) yield* this.#result(id, update.message, reply);
    } else if (this.#showsQuestions && place.index === 0 && !subagentRunId) {
      this.#messages.set(id, { id, role: 'user', content: update.message.text });
      yield { type: 'TEXT_MESSAGE_START', messageId: id, role: 'user' };
      yield { type: 'TEXT_MESSAGE_CONTENT', messageId: id, delta: update.message.text };
      yield { type: 'TEXT_MESSAGE_END', messageId: id };
    }
  }

  snapshot(): AgUiEvent {
    return { type: 'MESSAGES_SNAPSHOT', messages: structuredClone(this.messages) };
  }

  /** In place of all the events so far, for a client that was sent none of them. */
  recap(): AgUiEvent[] {
    for (const reply of this.#replies.values()) Array.from(reply.close());
    return [
      this.snapshot(),
      ...this.#running().map((subagent) => ({ type: 'SUBAGENT_STARTED' as const, ...subagent })),
    ];
  }

  /** What has to come before the terminal event. */
  *close(suspended: boolean): Generator<AgUiEvent> {
    for (const { subagentRunId } of this.#running().reverse()) {
      yield* this.#leave(subagentRunId, suspended ? undefined : { text: 'the run has ended', is_error: true });
    }
    for (const reply of this.#replies.values()) yield* reply.close();
    for (const stepName of this.#openSteps) yield { type: 'STEP_FINISHED', stepName };
  }

  *#result(id: string, result: ToolResult, reply: ReplyTelling): Generator<AgUiEvent> {
    const { call_id: toolCallId, text: content, is_error } = result;
    const { subagentRunId, toolCalls, id: replyId } = reply.message;
    if (!toolCalls?.some((call) => call.id === toolCallId)) return;
    for (const subagent of this.#running()) {
      const isItsCall = subagent.parentToolCallId === toolCallId && subagent.parentMessageId === replyId;
      if (isItsCall) yield* this.#leave(subagent.subagentRunId, result);
    }
    yield* reply.closeCall(toolCallId);
    const shared = {
      role: 'tool',
      toolCallId,
      content,
      subagentRunId,
      metadata: is_error ? { is_error } : undefined,
    } as const;
    this.#messages.set(id, { id, ...shared });
    yield { type: 'TOOL_CALL_RESULT', messageId: id, ...shared };
  }

  *#enter({ turn, via }: Place): Generator<AgUiEvent> {
    const call = via.at(-1);
    if (!call || this.#subagents.has(turn)) return;
    const replies = [...this.#replies.values()].map(({ message }) => message);
    const caller = replies.findLast(({ toolCalls }) => toolCalls?.some(({ id }) => id === call.call_id));
    const subagent = {
      subagentRunId: turn,
      name: call.agent,
      parentToolCallId: call.call_id,
      parentMessageId: caller?.id,
      parentSubagentRunId: caller?.subagentRunId,
    };
    this.#subagents.set(turn, subagent);
    yield { type: 'SUBAGENT_STARTED', ...subagent };
  }

  /** Without a result, it is suspended. */
  *#leave(subagentRunId: string, result?: Pick<ToolResult, 'text' | 'is_error'>): Generator<AgUiEvent> {
    yield* this.#replies.get(subagentRunId)?.close() ?? [];
    this.#replies.delete(subagentRunId);
    this.#subagents.set(subagentRunId, undefined);
    if (!result) yield { type: 'SUBAGENT_FINISHED', subagentRunId, outcome: { type: 'suspended' } };
    else if (result.is_error) yield { type: 'SUBAGENT_ERROR', subagentRunId, message: result.text };
    else yield { type: 'SUBAGENT_FINISHED', subagentRunId, result: result.text };
  }

  #running(): Subagent[] {
    return [...this.#subagents.values()].filter((subagent) => subagent !== undefined);
  }
}
