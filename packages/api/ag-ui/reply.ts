import type { AssistantMessage } from '@ag-ui/core';
import { ANSWER_TOOL } from '../../agent/answer.ts';
import type { Delta } from '../../models/chat.ts';
import type { AgUiEvent } from './events.ts';

/** One reply of a model as it is told: what the client has of it, and which of its parts are open. */
export class ReplyTelling {
  readonly message: AssistantMessage;
  readonly #tag: { subagentRunId?: string };
  readonly #openCalls = new Set<string>();
  #textIsOpen = false;
  #reasoningId: string | undefined;

  constructor(id: string, subagentRunId: string | undefined) {
    this.#tag = { subagentRunId };
    this.message = { id, role: 'assistant', subagentRunId };
  }

  *add(delta: Delta): Generator<AgUiEvent> {
    const { message } = this;
    const tag = this.#tag;
    if (delta.type === 'thinking') return yield* this.#reason(delta.text);
    yield* this.#endReasoning();

    if (delta.type === 'text') {
      if (!this.#textIsOpen) yield { type: 'TEXT_MESSAGE_START', messageId: message.id, role: 'assistant', ...tag };
      this.#textIsOpen = true;
      message.content = (message.content ?? '') + delta.text;
      yield { type: 'TEXT_MESSAGE_CONTENT', messageId: message.id, delta: delta.text, ...tag };
    } else if (delta.type === 'call') {
      const { call_id: id, name } = delta;
      // A structured answer is the run's result.
      if (name === ANSWER_TOOL || this.#openCalls.has(id)) return;
      this.#openCalls.add(id);
      message.toolCalls ??= [];
      message.toolCalls.push({ id, type: 'function', function: { name, arguments: '' } });
      yield { type: 'TOOL_CALL_START', toolCallId: id, toolCallName: name, parentMessageId: message.id, ...tag };
    } else if (delta.type === 'arguments') {
      const call = message.toolCalls?.find(({ id }) => id === delta.call_id);
      if (!call) return;
      call.function.arguments += delta.text;
      yield { type: 'TOOL_CALL_ARGS', toolCallId: call.id, delta: delta.text, ...tag };
    }
  }

  /** Closes what is open. With `keepDelegates`, a delegate's call stays open, to hold that agent's events. */
  *close(keepDelegates = false): Generator<AgUiEvent> {
    yield* this.#endReasoning();
    if (this.#textIsOpen) yield { type: 'TEXT_MESSAGE_END', messageId: this.message.id, ...this.#tag };
    this.#textIsOpen = false;
    for (const { id, function: call } of this.message.toolCalls ?? []) {
      if (!(keepDelegates && call.name.startsWith('agent__'))) yield* this.closeCall(id);
    }
  }

  *closeCall(toolCallId: string): Generator<AgUiEvent> {
    if (this.#openCalls.delete(toolCallId)) yield { type: 'TOOL_CALL_END', toolCallId, ...this.#tag };
  }

  *#reason(delta: string): Generator<AgUiEvent> {
    const isNew = !this.#reasoningId;
    this.#reasoningId ??= crypto.randomUUID();
    const part = { messageId: this.#reasoningId, ...this.#tag };
    if (isNew) {
      yield { type: 'REASONING_START', ...part };
      yield { type: 'REASONING_MESSAGE_START', role: 'reasoning', ...part };
    }
    yield { type: 'REASONING_MESSAGE_CONTENT', delta, ...part };
  }

  *#endReasoning(): Generator<AgUiEvent> {
    if (!this.#reasoningId) return;
    const part = { messageId: this.#reasoningId, ...this.#tag };
    this.#reasoningId = undefined;
    yield { type: 'REASONING_MESSAGE_END', ...part };
    yield { type: 'REASONING_END', ...part };
  }
}
