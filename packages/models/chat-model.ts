import type { CompiledModel, ModelApi } from '../definitions/compiled.ts';
import { Failure } from '../values/errors.ts';
import { LIMITS, megabytes } from '../values/limits.ts';
import type { ChatApi, ChatModel, Delta, Message, ToolCall } from './chat.ts';
import { type ModelContext, withConnection } from './connection.ts';

/** Each file, and so its SDK, is loaded on first use. */
const APIS: Partial<Record<ModelApi, () => Promise<{ chat: ChatApi }>>> = {
  'openai-chat': () => import('./openai-chat.ts'),
  'openai-responses': () => import('./openai-responses.ts'),
  anthropic: () => import('./anthropic.ts'),
};

export function chatModel(model: CompiledModel, context: ModelContext): ChatModel {
  const load = APIS[model.api];
  if (!load) throw new Failure(`model ${model.name} is an embedding model, and cannot chat`);
  const author = `${model.api}:${model.model}`;

  return async (request, emit) => {
    const { chat } = await load();
    const messages = inCallOrder(request.messages)
      .filter(saysSomething)
      .map((message) => resendable(message, author));
    return withConnection(model, context, async (connection) => {
      const reply = await chat(model, { ...request, messages }, connection, withinLimit(emit));
      if (!reply) throw new Failure('the stream ended before the reply did', { retryable: true });
      return { role: 'assistant', ...reply, model: author };
    });
  };
}

/** Results are recorded as they come, but some compatible servers pair them with calls by order, not by id. */
function inCallOrder(messages: Message[]): Message[] {
  let calls: ToolCall[] = [];
  let start = 0;
  const ranked = messages.map((message, index) => {
    if (message.role === 'assistant') [calls, start] = [message.calls, index + 1];
    const rank = message.role === 'tool' ? start + calls.findIndex(({ id }) => id === message.call_id) : index;
    return { message, rank };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ message }) => message);
}

/** A model may reply with nothing, and its API then refuses that same reply as history. */
function saysSomething(message: Message): boolean {
  return message.role !== 'assistant' || message.text.trim() !== '' || message.calls.length > 0;
}

/** A model may make up a tool name that its own API refuses, and opaque parts are for their author alone. */
function resendable(message: Message, author: string): Message {
  if (message.role !== 'assistant') return message;
  const calls = message.calls.map((call) => ({ ...call, name: call.name.replace(/[^\w-]/g, '_').slice(0, 64) || '_' }));
  return { ...message, calls, opaque: message.model === author ? message.opaque : undefined };
}

function withinLimit(emit: (delta: Delta) => void): (delta: Delta) => void {
  let bytes = 0;
  return (delta) => {
    const text = delta.type === 'call' ? delta.call_id : delta.text;
    bytes += Buffer.byteLength(text);
    if (bytes > LIMITS.resultBytes) {
      throw new Failure(`the reply is larger than the limit of ${megabytes(LIMITS.resultBytes)}`);
    }
    if (text) emit(delta);
  };
}
