import type { ContentBlockParam, MessageCreateParams, MessageParam } from '@anthropic-ai/sdk/resources/messages';
import { isJsonObject, type JsonObject } from '../../packages/values/json.ts';
import { jsonOrText, pieces, refuseIf, type SeenMessage, signatureOf, textOf, type WireFormat } from './script.ts';

const STOP_REASONS = { length: 'max_tokens', refusal: 'refusal', pause: 'pause_turn' };

export const anthropic: WireFormat<MessageCreateParams> = {
  api: 'anthropic',
  errorEvent: { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } },

  read(body) {
    refuseIf(!body.max_tokens, 'max_tokens: Field required');
    refuseIf(body.messages[0]?.role !== 'user', 'messages: the first message must use the "user" role');
    const tools = (body.tools ?? []).filter((tool) => 'input_schema' in tool);
    for (const { name, input_schema: schema } of tools) {
      refuseIf(schema.type !== 'object', `${name}: input_schema.type must be "object"`);
      refuseIf(schema.oneOf ?? schema.anyOf ?? schema.allOf, `${name}: no oneOf, allOf or anyOf at the top level`);
    }
    return {
      system: textOf(body.system),
      messages: body.messages.flatMap((message, index) => readMessage(message, index, body)),
      tools: tools.map(({ name, description, input_schema }) => ({
        name,
        description,
        parameters: input_schema as JsonObject,
      })),
    };
  },

  write({ text, calls, thinking, stop, inputTokens, outputTokens }, body) {
    const content: object[] = [];
    const events: object[] = [];
    const add = (block: object, empty: object, deltas: object[]): void => {
      const index = content.push(block) - 1;
      events.push(
        { type: 'content_block_start', index, content_block: { ...block, ...empty } },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      );
    };
    const deltas = (type: string, field: string, whole: string): object[] =>
      pieces(whole).map((piece) => ({ type, [field]: piece }));
    if (thinking) {
      const signature = bind(thinking, body, body.messages.length);
      add({ type: 'thinking', thinking, signature }, { thinking: '', signature: '' }, [
        ...deltas('thinking_delta', 'thinking', thinking),
        { type: 'signature_delta', signature },
      ]);
    }
    if (text) add({ type: 'text', text }, { text: '' }, deltas('text_delta', 'text', text));
    for (const { id, name, arguments: json } of calls) {
      const block = { type: 'tool_use', id, name, input: jsonOrText(json) };
      add(block, { input: {} }, deltas('input_json_delta', 'partial_json', json));
    }
    const stop_reason = stop ? STOP_REASONS[stop] : calls.length ? 'tool_use' : 'end_turn';
    const usage = { input_tokens: inputTokens, output_tokens: outputTokens };
    const head = { id: 'msg_scripted', type: 'message', role: 'assistant', model: body.model };
    return {
      whole: { ...head, content, stop_reason, usage },
      events: [
        { type: 'message_start', message: { ...head, content: [], usage: { ...usage, output_tokens: 1 } } },
        ...events,
        { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: outputTokens } },
        { type: 'message_stop' },
      ],
    };
  },
};

/** As on the newest Claude models, a thinking block holds only after the prompt, tools and messages that led to it. */
function bind(thinking: string, { model, system, tools, messages }: MessageCreateParams, index: number): string {
  return signatureOf(thinking, model, system, tools, messages.slice(0, index));
}

function readMessage({ role, content }: MessageParam, index: number, body: MessageCreateParams): SeenMessage[] {
  const blocks: ContentBlockParam[] = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  const at = `messages.${index}`;
  refuseIf(!blocks.length, `${at}: all messages must have non-empty content`);
  for (const block of blocks) {
    if (block.type === 'text') refuseIf(!block.text.trim(), `${at}: text blocks must contain non-whitespace text`);
    if (block.type === 'thinking') {
      refuseIf(block.signature !== bind(block.thinking, body, index), `${at}: invalid signature in thinking block`);
    }
    if (block.type === 'tool_use') {
      refuseIf(!/^[\w-]+$/.test(block.id) || !isJsonObject(block.input), `${at}: invalid tool_use id or input`);
    }
  }
  const text = textOf(blocks);
  if (role === 'assistant') {
    const calls = blocks
      .filter((block) => block.type === 'tool_use')
      .map(({ id, name, input }) => ({ id, name, arguments: input as JsonObject }));
    return [{ role, text, calls }];
  }
  const results = blocks
    .filter((block) => block.type === 'tool_result')
    .map((block): SeenMessage => ({ role: 'tool', text: textOf(block.content), callId: block.tool_use_id }));
  const asked = body.messages[index - 1]?.role === 'assistant';
  refuseIf(results.length && !asked, `${at}: each tool_result must follow its tool_use in the previous message`);
  return text ? [...results, { role: 'user', text }] : results;
}
