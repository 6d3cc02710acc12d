// A conversation, as AG-UI's events build it.
import type { AgUiEvent } from '../../../api/ag-ui/events.ts';
import type { Approval } from '../shapes.ts';

export interface ToolCall {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export interface Message {
  id: string;
  role: string;
  content?: string;
  toolCalls?: ToolCall[];
  toolCallId?: string;
  subagentRunId?: string;
  metadata?: { is_error?: boolean };
}

export class Thread {
  messages: Message[] = [];
  approvals: Approval[] = [];
  /** The delegates' names, by their `subagentRunId`. */
  readonly delegates = new Map<string, string>();
  /** Structured answers, by their question's id. */
  readonly answers = new Map<string, unknown>();
  run?: string;
  /** How the last stream ended, if it did. */
  ending?: 'success' | 'interrupt' | 'cancelled' | 'failed';
  error?: string;

  apply(event: AgUiEvent): void {
    switch (event.type) {
      case 'RUN_STARTED':
        this.run = event.metadata?.run;
        this.approvals = [];
        break;
      case 'MESSAGES_SNAPSHOT':
        this.messages = event.messages as Message[];
        break;
      case 'SUBAGENT_STARTED':
        this.delegates.set(event.subagentRunId, event.name);
        break;
      case 'TEXT_MESSAGE_START':
        this.#message(event.messageId, event.subagentRunId).role = event.role ?? 'assistant';
        break;
      case 'TEXT_MESSAGE_CONTENT': {
        const message = this.#message(event.messageId);
        message.content = (message.content ?? '') + event.delta;
        break;
      }
      case 'TOOL_CALL_START': {
        const message = this.#message(event.parentMessageId ?? event.toolCallId, event.subagentRunId);
        message.toolCalls ??= [];
        message.toolCalls.push({
          id: event.toolCallId,
          type: 'function',
          function: { name: event.toolCallName, arguments: '' },
        });
        break;
      }
      case 'TOOL_CALL_ARGS': {
        const isIt = ({ id }: ToolCall): boolean => id === event.toolCallId;
        const call = this.messages.findLast(({ toolCalls }) => toolCalls?.some(isIt))?.toolCalls?.find(isIt);
        if (call) call.function.arguments += event.delta;
        break;
      }
      case 'TOOL_CALL_RESULT': {
        const { messageId: id, toolCallId, content, subagentRunId, metadata } = event;
        this.messages.push({ id, role: 'tool', toolCallId, content: content as string, subagentRunId, metadata });
        break;
      }
      case 'RUN_FINISHED': {
        const { outcome, result } = event;
        const question = this.messages.findLast(({ role }) => role === 'user');
        if (question && typeof result === 'object') this.answers.set(question.id, result);
        if (outcome?.type === 'interrupt')
          this.approvals = outcome.interrupts.map(({ metadata }) => metadata as Approval);
        this.ending = outcome?.type ?? 'success';
        break;
      }
      case 'RUN_ERROR':
        this.error = event.message;
        if (event.code === 'run_failed') this.ending = 'failed';
    }
  }

  /** A model may use a call's id again, so this is the first result after the call. */
  resultOf(call: ToolCall, at: number): Message | undefined {
    const branch = this.messages[at]?.subagentRunId;
    return this.messages.find(
      (each, index) => index > at && each.toolCallId === call.id && each.subagentRunId === branch,
    );
  }

  #message(id: string, subagentRunId?: string): Message {
    const known = this.messages.findLast((message) => message.id === id);
    if (known) return known;
    const message = { id, role: 'assistant', subagentRunId };
    this.messages.push(message);
    return message;
  }
}
