import { createHash } from 'node:crypto';
import type {
  ContentBlockParam,
  MessageCreateParamsStreaming,
  MessageParam,
  Tool,
} from '@anthropic-ai/sdk/resources/messages';
import type { CompiledModel } from '../definitions/compiled.ts';
import { writeJson } from '../values/json.ts';
import { type ChatRequest, type Message, resendableArguments, type ToolOffer } from './chat.ts';

/** A reply's own blocks, and a hash of the request that led to them. */
export interface Thought {
  prefix: string;
  blocks: ContentBlockParam[];
}

/** The API has no default. Thinking counts towards it. */
const MAX_TOKENS = 16_000;

/**
 * The newest models refuse a thinking block once the prompt, the tools or the messages before it have changed, as
 * when the window moves. So a block goes back only after the prefix that it was written for.
 */
export function anthropicRequest(
  model: CompiledModel,
  request: ChatRequest,
): { body: MessageCreateParamsStreaming; prefix: string } {
  const tools = request.tools.map(toolToWire);
  const hash = createHash('sha256').update(writeJson([request.system, tools]));
  const prefix = (): string => hash.copy().digest('base64');
  const messages: (MessageParam & { content: ContentBlockParam[] })[] = [];
  for (const message of request.messages) {
    const thought = message.role === 'assistant' ? (message.opaque as Thought | undefined) : undefined;
    const content = thought && thought.prefix === prefix() ? [...thought.blocks] : blocksOf(message);
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    hash.update(writeJson([role, content]));
    // All the results of one reply have to be in one message.
    const last = messages.at(-1);
    if (role === 'user' && last?.role === role) last.content.push(...content);
    else messages.push({ role, content });
  }
  const body: MessageCreateParamsStreaming = {
    model: model.model,
    max_tokens: model.max_tokens ?? MAX_TOKENS,
    // One cache entry for the tools and the prompt, which all of an agent's sessions share, and one for this session.
    system: request.system.trim()
      ? [{ type: 'text', text: request.system, cache_control: { type: 'ephemeral' } }]
      : undefined,
    cache_control: { type: 'ephemeral' },
    tools: tools.length ? tools : undefined,
    messages,
    stream: true,
  };
  return { body, prefix: prefix() };
}

/** The API refuses alternatives at the top of a schema. They are still checked here, when the call is made. */
function toolToWire({ name, description, parameters }: ToolOffer): Tool {
  const { oneOf, anyOf, allOf, ...schema } = parameters;
  const rule = oneOf || anyOf || allOf ? `\nThe input must also fit ${writeJson({ oneOf, anyOf, allOf })}` : '';
  return { name, description: description + rule, input_schema: { ...schema, type: 'object' } };
}

function blocksOf(message: Message): ContentBlockParam[] {
  if (message.role === 'tool') {
    const { call_id, text, is_error } = message;
    return [{ type: 'tool_result', tool_use_id: call_id, content: text, is_error }];
  }
  const calls = (message.role === 'assistant' ? message.calls : []).map(
    (call): ContentBlockParam => ({
      type: 'tool_use',
      id: call.id,
      name: call.name,
      input: resendableArguments(call),
    }),
  );
  return message.text.trim() ? [{ type: 'text', text: message.text }, ...calls] : calls;
}
