import OpenAI from 'openai';
import type {
  Response,
  ResponseCreateParamsStreaming,
  ResponseErrorEvent,
  ResponseInputItem,
  ResponseStreamEvent,
} from 'openai/resources/responses/responses';
import { Failure } from '../values/errors.ts';
import { type Json, writeJson } from '../values/json.ts';
import { type ChatApi, type Message, resendableArguments, resultText, type Streamed, usageOf } from './chat.ts';

const PASSING_ERRORS = ['server_error', 'rate_limit_exceeded'];

export const chat: ChatApi = async (model, { system, tools, messages }, connection, emit) => {
  const body: ResponseCreateParamsStreaming = {
    model: model.model,
    instructions: system,
    input: messages.flatMap(toWire),
    // Strict mode is the default here, and takes only part of JSON Schema.
    tools: tools.map((tool) => ({ type: 'function', ...tool, strict: false })),
    max_output_tokens: model.max_tokens,
    // The conversation is kept in our rows, so reasoning has to come back encrypted.
    store: false,
    stream: true,
  };
  const callIds = new Map<number, string>();

  const events = await connection.client(OpenAI).responses.create(body, connection.send(body));
  for await (const event of withErrorEvents(events)) {
    switch (event.type) {
      case 'response.output_text.delta':
      case 'response.refusal.delta':
        emit({ type: 'text', text: event.delta });
        break;
      case 'response.reasoning_summary_text.delta':
        emit({ type: 'thinking', text: event.delta });
        break;
      case 'response.output_item.added':
        if (event.item.type !== 'function_call') break;
        callIds.set(event.output_index, event.item.call_id);
        emit({ type: 'call', call_id: event.item.call_id, name: event.item.name });
        break;
      case 'response.function_call_arguments.delta':
        emit({ type: 'arguments', call_id: callIds.get(event.output_index) ?? '', text: event.delta });
        break;
      case 'response.completed':
      case 'response.incomplete':
        return fromWire(event.response);
      case 'response.failed':
      case 'error': {
        const error = event.type === 'error' ? event : event.response.error;
        const code = error?.code ?? 'server_error';
        throw new Failure(`${code}: ${error?.message}`, { retryable: PASSING_ERRORS.includes(code) });
      }
    }
  }
};

/** The SDK throws an `error` event, whose code says whether to try again. */
async function* withErrorEvents(events: AsyncIterable<ResponseStreamEvent>): AsyncGenerator<ResponseStreamEvent> {
  try {
    yield* events;
  } catch (error) {
    if (!(error instanceof OpenAI.APIError && error.type === 'error')) throw error;
    yield error.error as ResponseErrorEvent;
  }
}

function fromWire({ output, incomplete_details: incomplete, usage }: Response): Streamed {
  const parts = output.flatMap((item) => (item.type === 'message' ? item.content : []));
  const refused = incomplete?.reason === 'content_filter' || parts.some(({ type }) => type === 'refusal');
  // A reasoning item is refused without the item that followed it, so all of them are kept.
  const reasoned = !incomplete && output.some((item) => item.type === 'reasoning' && item.encrypted_content);
  return {
    text: parts.map((part) => (part.type === 'refusal' ? part.refusal : part.text)).join(''),
    calls: output
      .filter((item) => item.type === 'function_call')
      .map((item) => ({ id: item.call_id, name: item.name, arguments: item.arguments })),
    stop: refused ? 'refusal' : incomplete ? 'length' : 'end',
    usage: usageOf(usage?.input_tokens, usage?.input_tokens_details?.cached_tokens, usage?.output_tokens),
    opaque: reasoned ? (output as unknown as Json) : undefined,
  };
}

function toWire(message: Message): ResponseInputItem[] {
  if (message.role === 'user') return [{ role: 'user', content: message.text }];
  if (message.role === 'tool') {
    return [{ type: 'function_call_output', call_id: message.call_id, output: resultText(message) }];
  }
  if (message.opaque) return message.opaque as unknown as ResponseInputItem[];
  const calls = message.calls.map(
    (call): ResponseInputItem => ({
      type: 'function_call',
      call_id: call.id,
      name: call.name,
      arguments: writeJson(resendableArguments(call)),
    }),
  );
  return message.text ? [{ role: 'assistant', content: message.text }, ...calls] : calls;
}
