// Where servers that speak Chat Completions differ from OpenAI before the stream starts.
import OpenAI from 'openai';
import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';

const NO_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };

/** DeepSeek and Gemini want their own field even on a reply that another model wrote. Each takes a stand-in for it. */
const STAND_INS: Record<string, (reply: ChatCompletionAssistantMessageParam) => ChatCompletionAssistantMessageParam> = {
  reasoning_content: (reply) => Object.assign({ reasoning_content: '' }, reply),
  thought_signature: (reply) => ({
    ...reply,
    tool_calls: reply.tool_calls?.map((call, index) => (index ? call : { extra_content: NO_SIGNATURE, ...call })),
  }),
};

/**
 * The messages with the field that this refusal asks for, or else throws it. Other servers refuse those fields, and
 * neither an address nor a model's name tells which is behind a gateway.
 */
export function withStandIns(messages: ChatCompletionMessageParam[], error: unknown): ChatCompletionMessageParam[] {
  const refusal = error instanceof OpenAI.BadRequestError ? error.message : '';
  const complete = Object.entries(STAND_INS).find(([field]) => refusal.includes(field))?.[1];
  if (!complete) throw error;
  return messages.map((message) => (message.role === 'assistant' ? complete(message) : message));
}
