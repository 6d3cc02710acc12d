import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { LLMock } from '@copilotkit/aimock';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { chatModel } from '../packages/models/chat-model.ts';
import { isTooLong } from '../packages/models/failure.ts';
import { embed } from '../packages/models/openai-embeddings.ts';
import { createNetwork } from '../packages/outbound/network.ts';
import { startService } from './support/http-service.ts';

const APIS = ['openai-chat', 'openai-responses', 'anthropic'];
const SECRET = 'sk-made-up-1234';
const FIND = { name: 'find', description: 'Finds.', parameters: { type: 'object', properties: { id: {} } } };
const QUESTION = { role: 'user', text: 'Hello' };

const network = createNetwork({ secrets: async () => SECRET, allowLoopback: true, allowedHosts: [] });
let script = (_request) => ({});
const scripted = await startScriptedModel((request) => script(request));

afterEach(() => vi.unstubAllEnvs());
afterAll(() => Promise.all([scripted.close(), network.close()]));

const context = (signal = new AbortController().signal) => ({ outbound: network.forTenant('tenant'), signal });
const sent = () => scripted.requests.at(-1);
const resultOf = (call) => ({ role: 'tool', call_id: call.id, text: 'found', is_error: false });

function modelOn(api, origin = scripted.anthropicUrl) {
  return {
    name: 'm',
    api,
    model: 'm-1',
    base_url: api === 'anthropic' ? origin : `${origin}/v1`,
    credential_ref: 'KEY',
  };
}

function ask(api, reply, { messages = [QUESTION], tools = [FIND], model = {}, emit = () => {}, signal } = {}) {
  script = typeof reply === 'function' ? reply : () => reply;
  return chatModel({ ...modelOn(api), ...model }, context(signal))({ system: 'Be brief.', tools, messages }, emit);
}

describe.each(APIS)('%s', (api) => {
  test('streams text and parallel calls, with every digit, and counts tokens', async () => {
    const deltas = [];
    const calls = [
      { name: 'find', arguments: '{"id":9007199254740993}' },
      { name: 'find', arguments: '' },
    ];
    const reply = await ask(api, { text: 'Looking', calls }, { emit: (delta) => deltas.push(delta) });

    expect(reply).toMatchObject({ text: 'Looking', calls, stop: 'end', model: `${api}:m-1`, opaque: undefined });
    expect(deltas.map(({ type }) => type)).toEqual(['text', 'text', 'call', 'arguments', 'arguments', 'call']);
    expect(deltas[4].call_id).toBe(reply.calls[0].id);
    expect(reply.usage.input_tokens).toBeGreaterThan(20);
    expect(reply.usage.output_tokens).toBeGreaterThan(20);

    await ask(api, { text: 'Done' }, { messages: [QUESTION, reply, ...reply.calls.map(resultOf)] });
    const [long, empty] = sent().messages[1].calls;
    expect([String(long.arguments.id), empty.arguments]).toEqual(['9007199254740993', {}]);
    expect(sent()).toMatchObject({ system: 'Be brief.', tools: [FIND] });
  });

  test('sends thinking back to the model that wrote it, and to no other', async () => {
    const reply = await ask(api, { thinking: 'Hmm, an id', calls: [{ name: 'find' }] });
    const messages = [QUESTION, reply, resultOf(reply.calls[0])];
    const signature = /"(thought_signature|encrypted_content|signature)":"[^"]{44}"/;

    await ask(api, { text: 'Done' }, { messages });
    expect(JSON.stringify(sent().body)).toMatch(signature);
    expect(JSON.stringify(sent().body)).toContain('Hmm, an id');

    for (const other of APIS) {
      await ask(other, { text: 'Done' }, { messages, model: { model: 'm-2' } });
      expect(JSON.stringify(sent().body)).not.toMatch(signature);
    }
  });

  test('a history with an empty reply, a made-up name, a foreign id and broken arguments is still accepted', async () => {
    const call = { id: 'functions.find:0', name: 'no such.tool', arguments: '{"id": 1' };
    const reply = { role: 'assistant', text: '', calls: [], model: 'other' };
    const messages = [QUESTION, reply, QUESTION, { ...reply, calls: [call] }, resultOf(call)];
    expect((await ask(api, { text: 'Fine' }, { messages })).text).toBe('Fine');
    expect(sent().messages.at(-2).calls).toMatchObject([{ name: 'no_such_tool', arguments: {} }]);
  });

  test("another model's call ids are made short, plain and distinct, alike in each request", async () => {
    const messages = ['a.b', 'a:b', 'x'.repeat(80), 'call_0', 'call_0'].flatMap((id) => {
      const call = { id, name: 'find', arguments: '' };
      return [QUESTION, { role: 'assistant', text: '', calls: [call], model: 'other' }, resultOf(call)];
    });
    const idsSent = async () => {
      await ask(api, { text: 'Fine' }, { messages });
      return sent().messages.flatMap(({ callId }) => callId ?? []);
    };
    const ids = await idsSent();
    expect(new Set(ids.filter((id) => /^\w{1,40}$/.test(id))).size).toBe(5);
    expect(await idsSent()).toEqual(ids);
  });

  test('options are laid over the request, less those for tools when it has none', async () => {
    const model = { options: { temperature: 0.2, parallel_tool_calls: false, cache_control: null } };
    await ask(api, { text: 'Hi' }, { model });
    expect(sent().body).toMatchObject({ temperature: 0.2, parallel_tool_calls: false });
    expect(sent().body).not.toHaveProperty('cache_control');
    await ask(api, { text: 'Hi' }, { model, tools: [] });
    expect(sent().body.temperature).toBe(0.2);
    expect(sent().body).not.toHaveProperty('parallel_tool_calls');
  });

  test.each(['error', 'silently'])(
    'a reply that breaks off (%s) is discarded before the fallback’s',
    async (breaks) => {
      const events = [];
      const script = ({ model }) => (model === 'm-1' ? { text: 'Half of it', breaks } : { text: 'OK' });
      const model = { fallbacks: [{ ...modelOn('openai-chat'), model: 'm-2' }] };
      const reply = await ask(api, script, { model, emit: (event) => events.push(event.text ?? event.type) });
      expect(reply).toMatchObject({ text: 'OK', model: 'openai-chat:m-2' });
      expect(events.join('')).toMatch(/^Half.*discardOK$/);
    },
  );

  test.each([
    [400, 'prompt is too long: 213462 tokens > 200000 maximum', true],
    [400, "This model's maximum context length is 8192 tokens", true],
    [400, 'Your input exceeds the context window of this model', true],
    [400, 'The input token count (1196265) exceeds the maximum number of tokens allowed', true],
    [413, 'Request exceeds the maximum size', true],
    [429, 'Too many requests for this context length', false],
    [400, 'temperature is not supported', false],
  ])('HTTP %i "%s" means too long: %s', async (status, message, expected) => {
    expect(isTooLong(await ask(api, { error: { status, message } }).catch((error) => error))).toBe(expected);
  });

  test.each(['length', 'refusal'])('reports a stop for %s', async (stop) => {
    expect(await ask(api, { text: 'I cannot', stop })).toMatchObject({ text: 'I cannot', stop });
  });

  test.each([
    [{ error: { status: 529 } }, /HTTP 529/, { retryable: true }],
    [
      { error: { status: 429, headers: { 'retry-after': '7' } } },
      /HTTP 429/,
      { retryable: true, retryAfterSeconds: 7 },
    ],
    [{ error: { status: 429, code: 'enforced_spend_limit_reached' } }, /spending limit/, { retryable: false }],
    [{ error: { status: 429, code: 'insufficient_quota' } }, /spending limit/, { retryable: false }],
    [{ error: { status: 401, message: `bad key ${SECRET}` } }, /bad key \[redacted\]/, { retryable: false }],
    [{ text: 'Half of it', breaks: 'error' }, /server_error|overloaded_error/, { retryable: true }],
    [{ text: 'Half of it', breaks: 'silently' }, /ended before the reply/, { retryable: true }],
  ])('%j fails once, for the engine to judge', async (reply, message, traits) => {
    const before = scripted.requests.length;
    const failure = await ask(api, reply).catch((error) => error);
    expect(failure.message).toMatch(message);
    expect({ retryable: false, ...failure.traits }).toMatchObject(traits);
    expect(scripted.requests.length - before).toBe(1);
  });

  test('a reply over the size limit fails by name', async () => {
    await expect(ask(api, { text: 'x'.repeat(1_100_000) })).rejects.toThrow('larger than the limit of 1 MB');
  });

  test('an abort ends the call with its own reason', async () => {
    const controller = new AbortController();
    const emit = () => controller.abort(new Error('lease lost'));
    const hang = () => new Promise(emit);
    await expect(ask(api, hang, { signal: controller.signal })).rejects.toThrow('lease lost');
  });

  test('sends its own credential, and nothing from the environment', async () => {
    for (const name of ['API_KEY', 'AUTH_TOKEN', 'ORG_ID', 'PROJECT_ID', 'CUSTOM_HEADERS']) {
      for (const provider of ['OPENAI', 'ANTHROPIC']) vi.stubEnv(`${provider}_${name}`, 'x-leak: leaked');
    }
    await ask(api, { text: 'Hi' }, { model: { credential_ref: undefined } });
    expect(JSON.stringify(sent().headers)).not.toMatch(/leaked|authorization|x-api-key/);
    await ask(api, { text: 'Hi' });
    expect(sent().headers).toMatchObject(
      api === 'anthropic' ? { 'x-api-key': SECRET } : { authorization: `Bearer ${SECRET}` },
    );
  });

  test('the scripted model refuses an unanswered call and a bad tool name', async () => {
    const reply = await ask(api, { calls: [{ name: 'find' }] });
    await expect(ask(api, {}, { messages: [QUESTION, reply, QUESTION] })).rejects.toThrow(/HTTP 400.*no result/);
    await expect(ask(api, {}, { tools: [{ ...FIND, name: 'a.b' }] })).rejects.toThrow(/HTTP 400.*valid tool name/);
  });
});

describe.each([
  ['openai-chat', 'data: {"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'],
  ['openai-responses', 'data: {"type":"response.completed","response":{"output":[]}}\n\n'],
])('a reply from %s', (api, events) => {
  test('keeps its connection when the body ends after the last event', async () => {
    const sockets = new Set();
    let end;
    const server = createServer((request, response) => {
      sockets.add(request.socket);
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(events);
      end = () => response.end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const model = modelOn(api, `http://127.0.0.1:${server.address().port}`);
    const calls = 6;
    for (let call = 0; call < calls; call++) {
      await ask(api, {}, { model });
      end();
      await sleep(10);
    }
    // A busy machine may open a second one before the first is free.
    expect(sockets.size).toBeLessThan(calls);
    server.close().closeAllConnections();
  });
});

test.each([
  ['invalid_prompt', false],
  ['server_error', true],
])("the Responses API's error event %s is retryable: %s", async (code, retryable) => {
  const body = `event: error\ndata: ${JSON.stringify({ type: 'error', code, message: 'no' })}\n\n`;
  const service = await startService(() => ({ headers: { 'content-type': 'text/event-stream' }, body }));
  const failure = await ask('openai-responses', {}, { model: modelOn('openai-responses', service.url) }).catch(
    (error) => error,
  );
  await service.close();
  expect([failure.message, failure.traits.retryable ?? false]).toEqual([`model m: ${code}: no`, retryable]);
});

describe('compatible chat servers', () => {
  const chunk = (call) => ({ choices: [{ delta: { tool_calls: [{ index: 0, ...call }] } }] });
  const stream = (...calls) => ({ events: [...calls.map(chunk), { choices: [{ finish_reason: 'stop' }] }] });
  const whole = (id, n) => ({ id, function: { name: 'find', arguments: `{"id":${n}}` } });

  test.each([
    ['the same index and different ids', [whole('a', 1), whole('b', 2)]],
    ['no ids', [whole(undefined, 1), whole(undefined, 2)]],
    ['the id and name in every piece', [whole('a', 1), { id: 'a', function: { name: 'find' } }, whole('b', 2)]],
    ['one id for two indexes', [whole('a', 1), { ...whole('a', 2), index: 1 }]],
  ])('%s make two calls', async (_, pieces) => {
    const { calls } = await ask('openai-chat', stream(...pieces));
    expect(calls.map((call) => call.name + call.arguments)).toEqual(['find{"id":1}', 'find{"id":2}']);
    expect(new Set(calls.map(({ id }) => id)).size).toBe(2);
  });

  const call = { id: 'a', name: 'find', arguments: '' };
  const foreign = [QUESTION, { role: 'assistant', text: '', calls: [call], model: 'other' }, resultOf(call)];

  test.each([
    [
      'DeepSeek',
      { message: 'The reasoning_content in the thinking mode must be passed back to the API.' },
      (reply) => reply.reasoning_content === '',
    ],
    [
      'Gemini',
      { message: 'Function call is missing a thought_signature in functionCall parts.', inList: true },
      (reply) => reply.tool_calls[0].extra_content?.google.thought_signature === 'skip_thought_signature_validator',
    ],
  ])("%s gets a stand-in for its field on another model's call, once it asks", async (_, refusal, accepts) => {
    const error = { status: 400, ...refusal };
    const before = scripted.requests.length;
    const script = ({ body }) => (accepts(body.messages[2]) ? { text: 'Fine' } : { error });
    expect((await ask('openai-chat', script, { messages: foreign })).text).toBe('Fine');
    expect(scripted.requests.length - before).toBe(2);
    await expect(ask('openai-chat', { error }, { messages: foreign })).rejects.toThrow(refusal.message);
  });

  test.each([
    ['stop', 'data: [DONE] \n\n', 'a'],
    ['stop', 'data: {"usa', 'a'],
    [null, 'data: {"cho', expect.stringContaining('malformed')],
  ])('with a finish_reason of %s, an untidy end %j gives %s', async (finish_reason, end, expected) => {
    const body = `data: ${JSON.stringify({ choices: [{ delta: { content: 'a' }, finish_reason }] })}\n\n${end}`;
    const service = await startService(() => ({ headers: { 'content-type': 'text/event-stream' }, body }));
    const outcome = await ask('openai-chat', {}, { model: modelOn('openai-chat', service.url) }).then(
      ({ text }) => text,
      ({ message }) => message,
    );
    await service.close();
    expect(outcome).toEqual(expected);
  });

  test("Ollama's `reasoning` streams as thinking, and it is sent max_tokens", async () => {
    const events = [{ choices: [{ delta: { reasoning: 'Hmm', content: '' } }] }, ...stream(whole('a', 1)).events];
    const deltas = [];
    await ask('openai-chat', { events }, { model: { max_tokens: 9 }, emit: (delta) => deltas.push(delta) });
    expect(deltas[0]).toEqual({ type: 'thinking', text: 'Hmm' });
    expect(sent().body.max_tokens).toBe(9);
  });
});

describe('anthropic', () => {
  test('marks the prompt and the conversation for caching, and counts cached tokens as input', async () => {
    const usage = { input_tokens: 3, cache_read_input_tokens: 100, cache_creation_input_tokens: 20 };
    const events = [
      { type: 'message_start', message: { usage } },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { input_tokens: null, output_tokens: 7 } },
    ];
    const reply = await ask('anthropic', { events });
    expect(reply.usage).toEqual({ input_tokens: 123, cached_input_tokens: 100, output_tokens: 7 });
    const marked = { cache_control: { type: 'ephemeral' } };
    expect(sent().body).toMatchObject({ ...marked, system: [marked] });
  });

  test('leaves out a thinking block whose prefix has changed, which the API would refuse', async () => {
    const reply = await ask('anthropic', { thinking: 'Hmm', text: 'Hi' });
    await ask('anthropic', { text: 'Fine' }, { messages: [QUESTION, reply, QUESTION], tools: [] });
    expect(sent().body.messages[1].content).toEqual([{ type: 'text', text: 'Hi' }]);

    reply.opaque.blocks[0].thinking = 'Changed';
    await expect(ask('anthropic', {}, { messages: [QUESTION, reply, QUESTION] })).rejects.toThrow('invalid signature');
  });

  test('describes alternatives that it cannot put at the top of a schema', async () => {
    const parameters = { ...FIND.parameters, anyOf: [{ required: ['id'] }] };
    await ask('anthropic', { text: 'Fine' }, { tools: [{ ...FIND, parameters }] });
    expect(sent().tools[0].description).toContain('{"anyOf":[{"required":["id"]}]}');
  });
});

test('embeddings come in order and in the declared size, and empty text is not sent', async () => {
  const model = { ...modelOn('openai-embeddings'), dimensions: 8 };
  const [first, second, third] = await embed(model, ['red fox', 'whale', 'Red fox'], context());
  expect(first).toHaveLength(8);
  expect(first).toEqual(third);
  expect(first).not.toEqual(second);
  await expect(embed(model, ['a', ''], context())).rejects.toThrow('the text to embed is empty');
  const fixedSize = { ...model, model: 'text-embedding-ada-002' };
  await expect(embed(fixedSize, ['a'], context())).rejects.toThrow('1536 dimensions, not the 8');
});

describe("against someone else's server, aimock", () => {
  const mock = new LLMock({ host: '127.0.0.1', port: 0 });
  beforeAll(async () => {
    mock.onToolResult('call_1', { content: 'It is order 7.' });
    mock.onMessage('Hello', {
      toolCalls: [{ id: 'call_1', name: 'find', arguments: '{"id":7}' }],
      reasoning: 'Look it up',
    });
    mock.onEmbedding('fox', { embedding: [0.5, 0.25] });
    await mock.start();
  });
  afterAll(() => mock.stop());

  test.each(APIS)('%s calls a tool and then answers', async (api) => {
    const model = modelOn(api, mock.url);
    const reply = await ask(api, {}, { model });
    expect(reply.calls).toEqual([{ id: 'call_1', name: 'find', arguments: '{"id":7}' }]);
    const messages = [QUESTION, reply, resultOf(reply.calls[0])];
    expect(await ask(api, {}, { model, messages })).toMatchObject({ text: 'It is order 7.', stop: 'end' });
  });

  test('embeddings', async () => {
    expect(await embed(modelOn('openai-embeddings', mock.url), ['fox'], context())).toEqual([[0.5, 0.25]]);
  });
});
