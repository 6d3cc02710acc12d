import type { ChatCompletionCreateParams, ChatCompletionMessageParam } from 'openai/resources/chat/completions';
import { jsonOrText, pieces, type SeenMessage, type SeenTool, signatureOf, textOf, type WireFormat } from './script.ts';

const FINISH_REASONS = { length: 'length', refusal: 'stop', pause: 'stop' };

export const openaiChat: WireFormat<ChatCompletionCreateParams> = {
  api: 'openai-chat',
  errorEvent: { error: { type: 'server_error', message: 'The server had an error' } },

  read: ({ messages, tools = [] }) => ({
    system: textOf(messages.find(({ role }) => role === 'system' || role === 'developer')?.content),
    messages: messages.flatMap(readMessage),
    tools: tools.flatMap((tool) => (tool.type === 'function' ? [tool.function as SeenTool] : [])),
  }),

  write({ text, calls, thinking, stop, inputTokens, outputTokens }, { model, stream_options }) {
    const field = stop === 'refusal' ? 'refusal' : 'content';
    const finish_reason = stop ? FINISH_REASONS[stop] : calls.length ? 'tool_calls' : 'stop';
    const usage = { prompt_tokens: inputTokens, completion_tokens: outputTokens };
    // Gemini's way to carry a thought from one request to the next.
    const extra_content = thinking && { google: { thought_signature: signatureOf(thinking) } };
    const tool_calls = calls.map(({ id, ...rest }) => ({ id, type: 'function', function: rest, extra_content }));
    const message = { role: 'assistant', content: null, [field]: text || null, ...(calls.length && { tool_calls }) };
    const deltas = [
      { role: 'assistant' },
      ...pieces(thinking ?? '').map((piece) => ({ reasoning_content: piece })),
      ...pieces(text).map((piece) => ({ [field]: piece })),
      ...tool_calls.flatMap((call, index) => [
        { tool_calls: [{ ...call, index, function: { name: call.function.name, arguments: '' } }] },
        ...pieces(call.function.arguments).map((piece) => ({
          tool_calls: [{ index, function: { arguments: piece } }],
        })),
      ]),
    ];
    const head = { id: 'chatcmpl-scripted', created: 0, model };
    const chunks = [
      ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
      { choices: [{ index: 0, delta: {}, finish_reason }] },
      ...(stream_options?.include_usage ? [{ choices: [], usage }] : []),
    ];
    return {
      whole: { ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage },
      events: chunks.map((chunk) => ({ ...head, object: 'chat.completion.chunk', ...chunk })),
    };
  },
};

function readMessage(message: ChatCompletionMessageParam): SeenMessage[] {
  const text = textOf(message.content);
  if (message.role === 'user') return [{ role: 'user', text }];
  if (message.role === 'tool') return [{ role: 'tool', text, callId: message.tool_call_id }];
  if (message.role !== 'assistant') return [];
  const calls = (message.tool_calls ?? [])
    .filter((call) => call.type === 'function')
    .map(({ id, function: call }) => ({ id, name: call.name, arguments: jsonOrText(call.arguments) }));
  return [{ role: 'assistant', text, calls }];
}
