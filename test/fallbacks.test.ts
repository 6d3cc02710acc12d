import { beforeAll, describe, expect, test } from 'vitest';
import { APIS, ask, getOrder, given, lastSeen, messagesOf, model, replies, server, shop } from './support/agents.ts';

const document = (name, fallback, rest = {}) => ({
  kind: 'model',
  name,
  api: 'openai-chat',
  model: name,
  base_url: model.url,
  fallback,
  ...rest,
});
const asked = () => model.requests.map((request) => request.model);
const turn = () => ask('Clerk', { model: 'first' });

beforeAll(() =>
  server.apply([
    document('first', ['second', 'third'], { options: { temperature: 0 } }),
    document('second', ['fourth', 'third'], { api: 'anthropic', base_url: model.anthropicUrl }),
    document('third'),
    document('fourth'),
  ]),
);

describe('a fallback', () => {
  test.each([
    { status: 529 },
    { status: 429 },
    { status: 429, code: 'insufficient_quota' },
    { status: 402, message: 'Insufficient Balance' },
    { status: 404, code: 'model_not_found' },
  ])('takes over after %j, with its own options, for the rest of the turn', async (error) => {
    given.script = ({ model: name, messages }) => {
      if (messages.length === 1) return { thinking: 'Hmm', calls: [getOrder(1)] };
      if (name === 'first') return { error };
      return messages.length === 3 ? { calls: [getOrder(2)] } : { text: 'Done' };
    };
    const { output, session } = await turn();
    expect([output, shop.requests.length]).toEqual(['Done', 2]);
    expect(asked()).toEqual(['first', 'first', 'second', 'second']);
    expect(model.requests.map(({ body }) => body.temperature)).toEqual([0, 0, undefined, undefined]);
    const authors = (await messagesOf(session)).flatMap((message) => message.model ?? []);
    expect(authors).toEqual(['openai-chat:first', 'anthropic:second', 'anthropic:second']);
  });

  test.each([400, 401])('is not asked after HTTP %i', async (status) => {
    replies({ error: { status } });
    expect((await turn()).status).toBe('failed');
    expect(asked()).toEqual(['first']);
  });

  test('has its own fallbacks; each model is asked once, and the error names them all', async () => {
    replies({ error: { status: 404 } });
    expect((await turn()).error).toMatch(/model first: .* model second: .* model third: .* model fourth: HTTP 404/);
    expect(asked()).toEqual(['first', 'second', 'third', 'fourth']);
  });

  test('that fails for good leaves the step to retry a model that may come back', async () => {
    replies({ error: { status: 503 } }, { error: { status: 401 } }, { text: 'Back' });
    expect((await turn()).output).toBe('Back');
    expect(asked()).toEqual(['first', 'second', 'first']);
  });

  test('cannot be deleted while it is one', async () => {
    expect((await server.delete('/v1/definitions/model/fourth')).body.detail).toContain('used by model "second"');
  });
});

test.each([
  [document('fourth', ['first']), 'cycle: fourth → first → second → fourth'],
  [document('new', ['new']), 'cycle: new → new'],
  [document('new', ['secnd']), 'there is no model "secnd"'],
  [document('new', ['vectors']), 'is not a chat model'],
  [document('new', ['first'], { api: 'openai-embeddings', dimensions: 4 }), 'does not go with the api'],
  [document('new', [], { options: { stream: false } }), 'options.stream: is up to each turn'],
  [{ kind: 'agent', name: 'New', context: { window_messages: 1 } }, 'context.window_messages'],
  [{ kind: 'agent', name: 'New', context: { summary_model: 'nope' } }, 'there is no model "nope"'],
])('a document is refused: %# %s', async (faulty, message) => {
  await expect(server.apply(faulty)).rejects.toThrow(message.replaceAll('"', '\\"'));
});

test('a session with calls and thinking goes from each API to each other', async () => {
  given.script = ({ messages }) =>
    messages.at(-1).role === 'user' ? { thinking: 'Hmm', calls: [getOrder(1), getOrder(2)] } : { text: 'Done' };
  for (const index of [0, 1, 2, 0, 2, 1, 0]) {
    expect((await ask('Clerk', { session: 'tour', model: APIS[index] })).output).toBe('Done');
  }
  expect(lastSeen().filter(({ role }) => role === 'tool')).toHaveLength(14);
});

test('usage is summed by agent and model, over what the caller may see', async () => {
  const [uma, val, admin] = [
    await server.user('initech', 'uma'),
    await server.user('initech', 'val'),
    await server.user('initech', 'admin', ['admin']),
  ];
  replies({ calls: [getOrder(1)] }, { text: 'Done' });
  const first = await ask('Clerk', { model: 'third' }, uma);
  const second = await ask('General', { model: 'second' }, val);
  const rows = [
    { agent: 'Clerk', model: 'openai-chat:third', ...first.usage, model_calls: 2 },
    { agent: 'General', model: 'anthropic:second', ...second.usage, model_calls: 1 },
  ];
  const usage = async (user, query = '') => (await user.get(`/v1/usage${query}`)).body.items;
  expect(await usage(uma)).toEqual([rows[0]]);
  expect(await usage(admin, '?since=2020-01-01')).toEqual(rows);
  expect(await usage(admin, '?until=2020-01-01T00:00:00Z')).toEqual([]);
  expect((await admin.get('/v1/usage?since=yesterday')).body.detail).toContain('since: must be a date');

  await server.apply({ kind: 'workflow', name: 'usage', steps: [{ id: 'all', sql: 'select * from p8.usage' }] });
  expect((await val.run('usage')).output).toEqual([rows[1]]);
});
