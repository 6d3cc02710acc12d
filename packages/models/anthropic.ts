import Anthropic from '@anthropic-ai/sdk';
import type { ContentBlock, RawContentBlockDelta, StopReason } from '@anthropic-ai/sdk/resources/messages';
import type { Json } from '../values/json.ts';
import { anthropicRequest, type Thought } from './anthropic-request.ts';
import { type ChatApi, type Delta, type Reply, resendableArguments, type ToolCall, usageOf } from './chat.ts';

/** A block as it streams in. A call's input stays text, so that long numbers keep their digits. */
interface Part {
  block: ContentBlock;
  json: string;
}

const STOPS: Partial<Record<StopReason, Reply['stop']>> = {
  max_tokens: 'length',
  model_context_window_exceeded: 'length',
  refusal: 'refusal',
  pause_turn: 'pause',
};

export const chat: ChatApi = async (model, request, connection, emit) => {
  const { body, prefix } = anthropicRequest(model, request);
  const client = connection.client(Anthropic);
  const parts: Part[] = [];
  const tokens = { input_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0, output_tokens: 0 };
  const count = (totals: object = {}): void => {
    Object.assign(tokens, Object.fromEntries(Object.entries(totals).filter(([, total]) => total !== null)));
  };
  let stop: Reply['stop'] | undefined;

  for await (const event of await client.messages.create(body, connection.send(body))) {
    if (event.type === 'message_start') count(event.message.usage);
    else if (event.type === 'content_block_start') {
      const block = event.content_block;
      parts[event.index] = { block, json: '' };
      if (block.type === 'tool_use') emit({ type: 'call', call_id: block.id, name: block.name });
    } else if (event.type === 'content_block_delta') extend(parts[event.index] as Part, event.delta, emit);
    else if (event.type === 'message_delta') {
      count(event.usage);
      stop = STOPS[event.delta.stop_reason ?? 'end_turn'] ?? 'end';
    }
  }
  const cached = tokens.cache_read_input_tokens;
  return (
    stop && {
      text: parts.map(({ block }) => (block.type === 'text' ? block.text : '')).join(''),
      calls: parts.flatMap((part) => callOf(part) ?? []),
      stop,
      usage: usageOf(tokens.input_tokens + tokens.cache_creation_input_tokens + cached, cached, tokens.output_tokens),
      opaque: thoughtOf(parts, prefix) as Json | undefined,
    }
  );
};

function extend(part: Part, delta: RawContentBlockDelta, emit: (delta: Delta) => void): void {
  const { block } = part;
  if (block.type === 'text' && delta.type === 'text_delta') {
    block.text += delta.text;
    emit({ type: 'text', text: delta.text });
  } else if (block.type === 'thinking' && delta.type === 'thinking_delta') {
    block.thinking += delta.thinking;
    emit({ type: 'thinking', text: delta.thinking });
  } else if (block.type === 'thinking' && delta.type === 'signature_delta') {
    block.signature = delta.signature;
  } else if (block.type === 'tool_use' && delta.type === 'input_json_delta') {
    part.json += delta.partial_json;
    emit({ type: 'arguments', call_id: block.id, text: delta.partial_json });
  }
}

function callOf({ block, json }: Part): ToolCall | undefined {
  return block.type === 'tool_use' ? { id: block.id, name: block.name, arguments: json } : undefined;
}

/** Nothing, when the text and the calls say it all. */
function thoughtOf(parts: Part[], prefix: string): Thought | undefined {
  if (parts.every(({ block }) => block.type === 'text' || block.type === 'tool_use')) return undefined;
  const blocks = parts
    // The API refuses its own blank text, and thinking that was cut off before its signature.
    .filter(({ block }) => (block.type === 'text' ? block.text.trim() : block.type !== 'thinking' || block.signature))
    .map((part) => {
      const call = callOf(part);
      return call ? { ...part.block, input: resendableArguments(call) } : part.block;
    });
  return { prefix, blocks };
}
