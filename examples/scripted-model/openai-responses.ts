import type { ResponseCreateParams, ResponseInputItem } from 'openai/resources/responses/responses';
import {
  jsonOrText,
  pieces,
  refuseIf,
  type SeenMessage,
  type SeenTool,
  signatureOf,
  textOf,
  type WireFormat,
} from './script.ts';

export const openaiResponses: WireFormat<ResponseCreateParams> = {
  api: 'openai-responses',
  errorEvent: {
    type: 'response.failed',
    response: { status: 'failed', error: { code: 'server_error', message: 'The server had an error' } },
  },

  read: ({ instructions, input = [], tools = [] }) => ({
    system: instructions ?? '',
    messages: readItems(typeof input === 'string' ? [{ role: 'user', content: input }] : input),
    tools: tools.filter((tool) => tool.type === 'function') as SeenTool[],
  }),

  write({ text, calls, thinking, stop, inputTokens, outputTokens }, { model }) {
    const output: object[] = [];
    const events: object[] = [{ type: 'response.created', response: { status: 'in_progress', output: [] } }];
    const add = (item: object, empty: object, deltaType: string, streamed: string): void => {
      const output_index = output.push(item) - 1;
      events.push(
        { type: 'response.output_item.added', output_index, item: { ...item, ...empty } },
        ...pieces(streamed).map((delta) => ({ type: `response.${deltaType}.delta`, output_index, delta })),
        { type: 'response.output_item.done', output_index, item },
      );
    };
    if (thinking) {
      const summary = [{ type: 'summary_text', text: thinking }];
      const item = { type: 'reasoning', id: 'rs_scripted', summary, encrypted_content: signatureOf(summary) };
      add(item, { summary: [] }, 'reasoning_summary_text', thinking);
    }
    if (text) {
      const part = stop === 'refusal' ? { type: 'refusal', refusal: text } : { type: 'output_text', text };
      add(
        { type: 'message', id: 'msg_scripted', role: 'assistant', content: [part] },
        { content: [] },
        part.type,
        text,
      );
    }
    for (const { id, ...call } of calls) {
      const item = { type: 'function_call', id: `fc_${id}`, call_id: id, ...call };
      add(item, { arguments: '' }, 'function_call_arguments', call.arguments);
    }
    const response = {
      id: 'resp_scripted',
      object: 'response',
      model,
      status: stop === 'length' ? 'incomplete' : 'completed',
      incomplete_details: stop === 'length' ? { reason: 'max_output_tokens' } : null,
      output,
      usage: { input_tokens: inputTokens, output_tokens: outputTokens },
    };
    return { whole: response, events: [...events, { type: `response.${response.status}`, response }] };
  },
};

function readItems(items: ResponseInputItem[]): SeenMessage[] {
  const messages: SeenMessage[] = [];
  for (const item of items) {
    if (item.type === 'reasoning') {
      refuseIf(item.encrypted_content !== signatureOf(item.summary), 'The encrypted content could not be verified');
    } else if (item.type === 'function_call_output') {
      messages.push({ role: 'tool', text: textOf(item.output), callId: item.call_id ?? undefined });
    } else if (item.type === 'function_call') {
      if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', text: '', calls: [] });
      messages.at(-1)?.calls?.push({ id: item.call_id, name: item.name, arguments: jsonOrText(item.arguments) });
    } else if ('role' in item && 'content' in item) {
      const text = textOf(item.content);
      messages.push(item.role === 'assistant' ? { role: 'assistant', text, calls: [] } : { role: 'user', text });
    }
  }
  return messages;
}
