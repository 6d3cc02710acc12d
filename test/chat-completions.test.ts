import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { ann, getOrder, lastSeen, messagesOf, model, replies, shop } from './support/agents.ts';
import { FRONTS, nextReply } from './support/streams.ts';

const user = (content) => ({ role: 'user', content });
const assistant = (content) => ({ role: 'assistant', content });
const seen = () => lastSeen().map(({ text }) => text);

describe.each(FRONTS)('on %s', (front, url) => {
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: ann.key });
  const complete = (messages, rest?) =>
    client.chat.completions.create({ model: 'Clerk', user: front, messages, ...rest });
  const streamed = (messages, rest?) =>
    client.chat.completions.stream({ model: 'Clerk', user: front, messages, ...rest });

  test('the models are the agents that the caller may use', async () => {
    const names = (await client.models.list()).data.map(({ id }) => id);
    expect(names).toContain('Clerk');
    expect(names).not.toContain('Manager');
    expect(await client.models.retrieve('Clerk')).toMatchObject({ id: 'Clerk', object: 'model' });
    await expect(client.models.retrieve('Manager')).rejects.toMatchObject({ status: 404, code: 'model_not_found' });
  });

  test('a conversation, streamed or not, stays in one session with its tool results', async () => {
    replies({ text: 'Looking.', calls: [getOrder(1)] }, { text: 'Shipped.' }, { text: 'Monday.' }, { text: 'Bye.' });
    const first = await streamed([user('Where?')], { stream_options: { include_usage: true } }).finalChatCompletion();
    expect(first.choices).toMatchObject([{ message: { content: 'Looking.\n\nShipped.' }, finish_reason: 'stop' }]);
    const messages = [user('Where?'), first.choices[0].message, user('When?')];
    const second = await complete(messages, { temperature: 0 });
    const third = await complete([...messages, second.choices[0].message, user([{ type: 'text', text: 'Thanks' }])]);

    expect(seen()).toEqual(['Where?', 'Looking.', '{"path":"/orders/1"}', 'Shipped.', 'When?', 'Monday.', 'Thanks']);
    expect(await messagesOf(first.p8.session)).toHaveLength(8);
    for (const { usage } of [first, third]) {
      expect(usage.completion_tokens).toBeGreaterThan(0);
      expect(usage.total_tokens).toBe(usage.prompt_tokens + usage.completion_tokens);
    }
  });

  test('a conversation that forks, is edited or is new to the server gets its own history and no other', async () => {
    replies({ text: 'Ok' });
    const opening = [user('Start'), assistant('Ok')];
    await complete([user('Start')]);
    await complete([user('Start'), assistant('Edited'), user('A')]);
    expect(seen()).toEqual(['Start', 'Edited', 'A']);
    const forks = await Promise.all(['B', 'C'].map((text) => complete([...opening, user(text)])));
    expect(forks[0].p8.session).not.toBe(forks[1].p8.session);
    const next = await complete([...opening, user('C'), assistant('Ok'), user('D')]);
    expect(lastSeen().map(({ role, text }) => `${role[0]}:${text}`)).toEqual(['u:Start', 'a:Ok', 'u:C', 'a:Ok', 'u:D']);
    expect(next.p8.session).toBe(forks[1].p8.session);
  });

  test('two conversations that read the same do not get each other’s tool results', async () => {
    for (const id of [1, 2]) {
      replies({ calls: [getOrder(id)] }, { text: 'Same.' });
      await complete([user('Twin')]);
    }
    await complete([user('Twin'), assistant('Same.'), user('And?')]);
    expect(seen()).toEqual(['Twin', 'Same.', 'And?']);
  });

  test("system messages go with the question, and leave the agent's prompt alone", async () => {
    replies({ text: 'Oui' });
    await complete([{ role: 'system', content: 'In French.' }, user('Yes?')]);
    expect(seen()).toEqual(['<context>\nIn French.\n</context>\n\nYes?']);
    expect(model.requests[0].system).not.toContain('French');
  });

  test('a structured answer is JSON and nothing else, and its conversation goes on', async () => {
    replies({ text: 'Let me see.', answer: { text: 'Late', order_no: 3 } });
    const rest = { model: 'Note', response_format: { type: 'json_object' } };
    const first = await streamed([user('Note')], rest).finalChatCompletion();
    expect(JSON.parse(first.choices[0].message.content)).toEqual({ text: 'Late', order_no: 3 });
    const second = await complete([user('Note'), first.choices[0].message, user('Again')], rest);
    expect(second.p8.session).toBe(first.p8.session);
  });

  test.each([
    ['Good morning', 'Good morning'],
    ['Hello', undefined],
  ])('a delta comes before the model has finished, and a retry that says %s', async (retried, content) => {
    const stream = streamed([user('Hi')], { model: 'Slow' });
    const arrived = new Promise((resolve) => stream.once('content', resolve));
    const ending = stream.finalContent().catch((error) => error.message);
    const reply = await nextReply();
    reply.say('Good ');
    expect(await arrived).toBe('Good ');
    reply.breakOff();
    (await nextReply()).finish(retried);
    expect(await ending).toEqual(content ?? expect.stringContaining('broke off'));
  });

  test('a turn that waits for approval says so', async () => {
    replies({ calls: [{ name: 'shop__cancelOrder', arguments: { id: 7 } }] });
    for (const { choices, p8 } of [
      await complete([user('Cancel')]),
      await streamed([user('Cancel')]).finalChatCompletion(),
    ]) {
      expect(choices[0].message.content).toBe(`Run ${p8.run} waits for approval of: shop__cancelOrder {"id":7}`);
      expect(p8).toMatchObject({ status: 'waiting', approvals: [{ tool: 'shop__cancelOrder' }] });
    }
    expect(shop.requests).toEqual([]);
  });

  test('a turn that fails is an error, which the client does not repeat', async () => {
    replies({ error: { status: 400, message: 'no more' } });
    await expect(complete([user('Fail')])).rejects.toMatchObject({ status: 502, type: 'server_error' });
    await expect(streamed([user('Fail')]).done()).rejects.toThrow('no more');
    expect(model.requests).toHaveLength(2);
  });

  test.each([
    [{ model: 'Manager' }, { status: 404, code: 'model_not_found' }],
    [{ n: 2 }, { status: 400, param: 'n' }],
    [{ tools: [{ type: 'function', function: { name: 'f' } }] }, { status: 400, param: 'tools' }],
    [
      { response_format: { type: 'json_object' } },
      { status: 400, message: expect.stringContaining('answers in text') },
    ],
    [{ messages: [user('Hi'), assistant('Hel')] }, { status: 400, param: 'messages' }],
    [{ messages: [user([{ type: 'image_url' }])] }, { status: 400, param: 'messages.0.content.0' }],
  ])("%j is refused in OpenAI's shape, and stores nothing", async (change, error) => {
    const before = await ann.get('/v1/sessions?limit=1');
    await expect(complete([user('Hi')], change)).rejects.toMatchObject(error);
    expect((await ann.get('/v1/sessions?limit=1')).body).toEqual(before.body);
  });

  test('a wrong key is refused in that shape too', async () => {
    const stranger = client.withOptions({ apiKey: 'made-up' });
    await expect(stranger.models.list()).rejects.toMatchObject({ status: 401, code: 'invalid_api_key' });
  });
});
