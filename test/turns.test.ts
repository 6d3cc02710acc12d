import { describe, expect, test, vi } from 'vitest';
import { ExactNumber } from '../packages/values/json.ts';
import {
  APIS,
  ann,
  ask,
  getOrder,
  given,
  lastSeen,
  messagesOf,
  model,
  replies,
  runSteps,
  SECRET,
  server,
  shop,
} from './support/agents.ts';

const LONG_ID = new ExactNumber('9007199254740993');

const notesOf = async (user) => (await user.run('notes')).steps[0].result;

describe.each(APIS)('on %s', (api) => {
  test('calls tools side by side, answers, and records each message with its usage', async () => {
    given.serve = async ({ path }) => {
      await vi.waitFor(() => expect(shop.requests).toHaveLength(2), 10_000);
      return { json: { path } };
    };
    replies({ thinking: 'Two orders', calls: [getOrder(1), getOrder(2)] }, { text: 'Both are on their way.' });
    const turn = await ask('Clerk', { model: api });

    expect(turn).toMatchObject({ status: 'succeeded', output: 'Both are on their way.', error: null });
    expect(
      lastSeen()
        .slice(2)
        .map(({ result }) => result.path),
    ).toEqual(['/orders/1', '/orders/2']);
    expect(new Set(shop.requests.map(({ headers }) => headers['idempotency-key'])).size).toBe(2);
    const messages = await messagesOf(turn.session);
    expect(messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'tool', 'assistant']);
    expect(messages[1]).toMatchObject({ run_id: turn.run, agent: 'Clerk', model: `${api}:scripted` });
    expect(messages[1]).not.toHaveProperty('opaque');
    const input_tokens = messages[1].usage.input_tokens + messages[4].usage.input_tokens;
    expect(turn.usage).toMatchObject({ input_tokens, model_calls: 2 });
  });

  test('a new attempt repeats no recorded call, and sends thinking back from its row', async () => {
    replies(
      { thinking: 'One order', calls: [getOrder(1)] },
      { text: 'Half of', breaks: 'error' },
      { text: 'Shipped.' },
    );
    await server.apply({
      kind: 'agent',
      name: 'Resumer',
      description: 'Go on.',
      model: api,
      tools: [{ server: 'shop' }],
    });
    const run = await runSteps([{ id: 'ask', agent: 'Resumer', input: 'Hi', retry: { backoff: '10ms' } }]);

    expect(run.steps[0]).toMatchObject({ status: 'succeeded', attempts: 2, result: 'Shipped.' });
    expect([model.requests.length, shop.requests.length]).toEqual([3, 1]);
    expect(model.requests[2].body).toEqual(model.requests[1].body);
    expect(JSON.stringify(model.requests[2].body)).toContain('One order');
  });

  test('long numbers, U+0000 and half an emoji pass through calls, results and the saved answer', async () => {
    const user = await server.user('acme', `values-${api}`);
    given.serve = () => ({
      headers: { 'content-type': 'application/json' },
      body: '{"id":9007199254740993,"a\\u0000":"\\ud83d"}',
    });
    replies(
      { text: 'a\0b \ud83d \\u0000 😀😀', calls: [getOrder(LONG_ID)] },
      { answer: '{"text":"x\\u0000\\ud83d \\\\u0000","order_no":9007199254740993}' },
    );
    const turn = await ask('Note', { model: api }, user);

    const note = { text: 'x\uFFFD\uFFFD \\u0000', order_no: LONG_ID };
    expect(turn.output).toEqual(note);
    expect(await notesOf(user)).toEqual([note]);
    expect(shop.requests[0].path).toBe('/orders/9007199254740993');
    expect(lastSeen()[1].calls[0].arguments).toEqual({ id: LONG_ID });
    expect(lastSeen()[2].result).toEqual({ id: LONG_ID, 'a\uFFFD': '\uFFFD' });
    expect((await messagesOf(turn.session, user))[1].text).toBe('a\uFFFDb \uFFFD \\u0000 😀😀');
  });

  test('arguments that were cut off or broken are never run', async () => {
    replies(
      { calls: [{ name: 'shop__getOrder', arguments: '{"id":1}' }], stop: 'length' },
      { calls: [{ name: 'shop__getOrder', arguments: '{"id":1' }] },
      { text: 'Sorry.' },
    );
    expect((await ask('Clerk', { model: api })).output).toBe('Sorry.');
    expect([lastSeen()[2].text, lastSeen()[4].text]).toEqual([
      expect.stringContaining('cut off'),
      expect.stringContaining('not valid JSON'),
    ]);
    expect(shop.requests).toEqual([]);
  });

  test('a refusal and a cut-off answer fail the turn, and the session goes on', async () => {
    const body = { model: api, session: `stops-${api}` };
    replies({ text: 'No.', stop: 'refusal' }, { text: 'It is', stop: 'length' }, { text: 'Yes.' });
    expect(await ask('Clerk', body)).toMatchObject({
      status: 'failed',
      error: expect.stringContaining('refused: No.'),
    });
    expect((await ask('Clerk', body)).error).toContain('max_tokens');
    expect((await ask('Clerk', body)).output).toBe('Yes.');
  });
});

describe('tools', () => {
  test('the model is told of a failure, bad arguments and an unknown tool, and a long result is cut', async () => {
    given.serve = ({ path }) =>
      path === '/orders/1' ? { status: 500, body: 'Out of ink' } : { body: 'x'.repeat(60_000) };
    replies(
      { calls: [getOrder(1), getOrder('one'), { name: 'guess' }, { ...getOrder(2), name: 'getOrder' }] },
      { text: 'Ok' },
    );
    expect((await ask('Clerk')).status).toBe('succeeded');
    const [, { calls }, ...results] = lastSeen();
    expect(calls.map(({ id }) => results.find(({ callId }) => callId === id).text.slice(-80))).toEqual([
      'Error: HTTP 500: Out of ink',
      expect.stringContaining('id: must be integer'),
      expect.stringContaining('no tool named "guess" in this turn'),
      expect.stringContaining('first 50000 of 60000 characters'),
    ]);
  });

  test('a write runs at once only for an agent that names it, and roles apply to the owner', async () => {
    const admin = await server.user('acme', 'boss', ['admin']);
    const cancel = { name: 'shop__cancelOrder', arguments: { id: 1 } };
    replies({ calls: [cancel, { name: 'office__getOrder', arguments: { id: 1 } }] }, { text: 'Ok' });
    const { status, session } = await ask('Clerk');
    expect(status).toBe('waiting');
    expect((await messagesOf(session)).slice(2)).toMatchObject([{ text: expect.stringContaining('no tool named') }]);
    const served = model.requests[0].tools.map(({ name }) => name).filter((name) => name.includes('__'));
    expect(served).toEqual(['shop__cancelOrder', 'shop__getOrder']);
    expect(shop.requests).toEqual([]);

    expect((await ann.post('/v1/agents/Manager/turns', { input: 'Hi' })).status).toBe(404);
    expect((await runSteps([{ id: 'ask', agent: 'Manager', input: 'Hi' }])).error).toContain(
      'no agent named "Manager"',
    );
    replies({ calls: [cancel] }, { text: 'Ok' });
    await ask('Manager', {}, admin);
    expect(shop.requests).toMatchObject([{ method: 'DELETE', path: '/orders/1' }]);
  });

  test('a turn that fails is undone only if it may have written', async () => {
    const admin = await server.user('acme', 'undoer', ['admin']);
    const steps = [
      { id: 'ask', agent: 'Manager', input: 'Hi', compensate_with: 'undo' },
      { id: 'undo', sql: 'select 1' },
    ];
    const refusal = { text: 'No.', stop: 'refusal' };
    replies(refusal, { calls: [{ name: 'shop__cancelOrder', arguments: { id: 1 } }] }, refusal);
    expect(await runSteps(steps, admin)).toMatchObject({ status: 'failed', compensation: 'none' });
    expect(await runSteps(steps, admin)).toMatchObject({ status: 'failed', compensation: 'done' });
  });

  test('an attempt that times out in one of two calls repeats only that one, under the same key', async () => {
    given.serve = ({ path }) => (path === '/orders/2' && shop.requests.length < 3 ? 'hang' : { json: {} });
    replies({ calls: [getOrder(1), getOrder(2)] }, { text: 'Ok' });
    const run = await runSteps([{ id: 'ask', agent: 'Clerk', input: 'Hi', timeout: 2, retry: { backoff: '10ms' } }]);
    expect(run.steps[0]).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect([model.requests.length, shop.requests.length]).toEqual([2, 3]);
    const keys = shop.requests
      .filter(({ path }) => path === '/orders/2')
      .map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual([keys[0], keys[0]]);
  });

  test('the limit stops a model that never answers, and calls whose results it could not read are not run', async () => {
    replies({ calls: [getOrder(1)] });
    const turn = await ask('Clerk', { limit: 2 });
    expect(turn.error).toContain('limit of 2 model calls');
    expect([model.requests.length, shop.requests.length]).toEqual([2, 1]);
    expect((await messagesOf(turn.session)).at(-1).text).toMatch(/^cancelled/);
  });
});

describe('answers', () => {
  test('one that does not fit is repaired, and saved once, for its owner alone', async () => {
    const user = await server.user('acme', 'repairer');
    replies({ answer: { order_no: 'seven' } }, { text: 'Here you go' }, { text: '```json\n{"text": "Fixed"}\n```' });
    expect((await ask('Note', {}, user)).output).toEqual({ text: 'Fixed' });
    expect(lastSeen()[2].text).toContain('text: is required; order_no: must be integer');
    expect(lastSeen()[4]).toMatchObject({ role: 'user', text: expect.stringContaining('Call final_answer') });
    expect(await notesOf(user)).toEqual([{ text: 'Fixed', order_no: null }]);
    expect(await notesOf(ann)).toEqual([]);
  });

  test('one that never fits, or does not fit its column, fails and saves nothing', async () => {
    replies({ answer: {} });
    expect(await ask('Note')).toMatchObject({
      error: expect.stringContaining('text: is required'),
      usage: { model_calls: 3 },
    });
    replies({ answer: '{"text": "Huge", "order_no": 1e30}' });
    expect(await ask('Note')).toMatchObject({
      error: expect.stringContaining('could not be saved'),
      usage: { model_calls: 1 },
    });
    expect(await notesOf(ann)).toEqual([]);
  });

  test("one given beside other calls waits for their results, and a step's output_schema shapes it", async () => {
    replies({ calls: [getOrder(1)], answer: { late: false } }, { answer: { late: true } });
    const output_schema = { type: 'object', properties: { late: { type: 'boolean' } }, required: ['late'] };
    const run = await runSteps([{ id: 'ask', agent: 'Clerk', input: 'Late?', output_schema }]);
    expect(run.steps[0].result).toEqual({ late: true });
    expect(shop.requests).toHaveLength(1);
  });

  test('a paused reply is sent back, and goes on', async () => {
    replies({ text: 'First,', stop: 'pause' }, { text: ' second.' });
    expect((await ask('Clerk', { model: 'anthropic' })).output).toBe('First, second.');
  });
});

describe('errors', () => {
  test.each([
    [{ input: ' ' }, 'input'],
    [{ input: 'Hi', limit: 0 }, 'limit'],
    [{ input: 'Hi', model: 'nope' }, 'model: none is named "nope"'],
    [{ input: 'Hi', model: 'vectors' }, 'is no chat model'],
  ])('%j is refused, and starts nothing', async (body, detail) => {
    const before = (await ann.get('/v1/runs?limit=1')).body;
    const reply = await ann.post('/v1/agents/Clerk/turns', body);
    expect(reply).toMatchObject({ status: 400, body: { detail: expect.stringContaining(detail) } });
    expect((await ann.get('/v1/runs?limit=1')).body).toEqual(before);
  });

  test("a provider's error holds no secret, and /retry goes on from the recorded messages", async () => {
    replies({ calls: [getOrder(1)] }, { error: { status: 401, message: `Bad key ${SECRET}` } }, { text: 'Back' });
    const turn = await ask('Clerk');
    expect(turn.error).toMatch(/model openai-chat: HTTP 401.*Bad key \[redacted\]/);
    await ann.post(`/v1/runs/${turn.run}/retry`);
    expect((await ann.finished(turn.run)).output).toBe('Back');
    expect([model.requests.length, shop.requests.length]).toEqual([3, 1]);
  });

  test("PROVIDER:MODEL needs that provider's key", async () => {
    expect((await ask('Clerk', { model: 'anthropic:any' })).error).toContain('ANTHROPIC_API_KEY is not set');
  });
});

test('an embed step gives the vector, from the only embedding model when none is named', async () => {
  const run = await runSteps([{ id: 'vector', embed: 'fox', model: 'vectors' }]);
  expect(run.steps[0].result.toSorted()).toEqual([0, 0, 0, 1]);
  const unnamed = await runSteps([{ id: 'vector', embed: 'fox' }]);
  expect(unnamed.steps[0].result).toEqual(run.steps[0].result);
});

test('many calls side by side raise no warning of a leak', async () => {
  const warned = vi.spyOn(process, 'emitWarning');
  given.serve = () => vi.waitFor(() => expect(shop.requests).toHaveLength(12), 10_000).then(() => ({ json: {} }));
  replies({ calls: Array.from({ length: 12 }, (_, n) => getOrder(n)) }, { text: 'Done.' });
  expect((await ask('Clerk', {})).output).toBe('Done.');
  expect(warned).not.toHaveBeenCalled();
  warned.mockRestore();
});
