import OpenAI from 'openai';
import type {
  ChatCompletionChunk,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import { type Json, type JsonObject, writeJson } from '../values/json.ts';
import {
  type ChatApi,
  type Delta,
  type Message,
  type Reply,
  resendableArguments,
  resultText,
  type ToolCall,
  usageOf,
} from './chat.ts';
import { withStandIns } from './compatible-servers.ts';

/** What compatible servers add: DeepSeek's `reasoning_content` on a message, Gemini's `extra_content` on a call. */
type Extras = { message: JsonObject; calls: Record<string, JsonObject> };

const STOPS: Record<string, Reply['stop']> = { length: 'length', content_filter: 'refusal' };

export const chat: ChatApi = async (model, { system, tools, messages }, connection, emit) => {
  const body: ChatCompletionCreateParamsStreaming = {
    model: model.model,
    messages: [{ role: 'system', content: system }, ...messages.map(toWire)],
    tools: tools.length ? tools.map((tool) => ({ type: 'function', function: tool })) : undefined,
    // OpenAI's reasoning models refuse the old name, and many compatible servers know no other.
    [model.base_url ? 'max_tokens' : 'max_completion_tokens']: model.max_tokens,
    stream: true,
    stream_options: { include_usage: true },
  };
  const extras: Extras = { message: {}, calls: {} };
  const { calls, addPiece } = callCollector(messages, extras, emit);
  let text = '';
  let refused = false;
  let stop: Reply['stop'] | undefined;
  let usage: ChatCompletionChunk['usage'];

  const { completions } = connection.client(OpenAI).chat;
  const stream = await completions
    .create(body, connection.send(body))
    .catch((error: unknown) =>
      completions.create(body, connection.send({ ...body, messages: withStandIns(body.messages, error) })),
    );
  try {
    for await (const chunk of stream) {
      usage = chunk.usage ?? usage;
      const choice = chunk.choices?.[0];
      const { role: _, content, refusal, tool_calls, ...others } = choice?.delta ?? {};
      const said = content || refusal || '';
      text += said;
      refused ||= Boolean(refusal);
      const { reasoning_content, reasoning } = others as JsonObject;
      const thought = reasoning_content ?? reasoning;
      if (typeof thought === 'string') emit({ type: 'thinking', text: thought });
      emit({ type: 'text', text: said });
      extend(extras.message, others);
      tool_calls?.forEach(addPiece);
      if (choice?.finish_reason) stop = STOPS[choice.finish_reason] ?? 'end';
    }
  } catch (error) {
    // The reply is whole and paid for, even if what follows it is not JSON.
    if (!(stop && error instanceof SyntaxError)) throw error;
  }
  const hasExtras = [extras.message, ...Object.values(extras.calls)].some((fields) => Object.keys(fields).length);
  return (
    stop && {
      text,
      calls,
      stop: refused ? 'refusal' : stop,
      usage: usageOf(usage?.prompt_tokens, usage?.prompt_tokens_details?.cached_tokens, usage?.completion_tokens),
      opaque: hasExtras ? extras : undefined,
    }
  );
};

/** Some servers give every call the index 0, some give no id, and some start their ids afresh in each reply. */
function callCollector(
  history: Message[],
  extras: Extras,
  emit: (delta: Delta) => void,
): { calls: ToolCall[]; addPiece(piece: ChatCompletionChunk.Choice.Delta.ToolCall): void } {
  const calls: ToolCall[] = [];
  const open = new Map<number, { givenId?: string; call: ToolCall }>();
  const usedIds = new Set(history.map((message) => (message.role === 'tool' ? message.call_id : '')));
  return {
    calls,
    addPiece({ index, id, type: _, function: part, ...others }) {
      let current = open.get(index);
      if (!current || (id ? id !== current.givenId : part?.name && !current.givenId)) {
        const callId = id && !usedIds.has(id) ? id : `call_${crypto.randomUUID().slice(-12)}`;
        current = { givenId: id, call: { id: callId, name: part?.name ?? '', arguments: '' } };
        usedIds.add(callId);
        open.set(index, current);
        calls.push(current.call);
        emit({ type: 'call', call_id: callId, name: current.call.name });
      }
      const { call } = current;
      call.name ||= part?.name ?? '';
      call.arguments += part?.arguments ?? '';
      extras.calls[call.id] = { ...extras.calls[call.id], ...(others as JsonObject) };
      emit({ type: 'arguments', call_id: call.id, text: part?.arguments ?? '' });
    },
  };
}

/** Text and lists arrive in pieces, and anything else whole. */
function extend(fields: JsonObject, pieces: object): void {
  for (const [name, piece] of Object.entries<Json>({ ...pieces })) {
    const known = fields[name];
    if (typeof known === 'string' && typeof piece === 'string') fields[name] = known + piece;
    else if (Array.isArray(known) && Array.isArray(piece)) known.push(...piece);
    else if (piece !== null) fields[name] = piece;
  }
}

function toWire(message: Message): ChatCompletionMessageParam {
  if (message.role === 'user') return { role: 'user', content: message.text };
  if (message.role === 'tool') return { role: 'tool', tool_call_id: message.call_id, content: resultText(message) };
  const extras = message.opaque as Extras | undefined;
  const calls = message.calls.map((call) => ({
    ...extras?.calls[call.id],
    id: call.id,
    type: 'function' as const,
    function: { name: call.name, arguments: writeJson(resendableArguments(call)) },
  }));
  return {
    ...extras?.message,
    role: 'assistant',
    content: message.text || null,
    tool_calls: calls.length ? calls : undefined,
  };
}
