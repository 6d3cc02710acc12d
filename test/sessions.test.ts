import { describe, expect, test, vi } from 'vitest';
import {
  ann,
  ask,
  getOrder,
  given,
  lastSeen,
  messagesOf,
  model,
  replies,
  runSteps,
  server,
  shop,
} from './support/agents.ts';

describe('sessions', () => {
  test('one goes on by name or id, across models, and belongs to its owner', async () => {
    replies({ thinking: 'Hmm', text: 'Hello' });
    const { session } = await ask('Clerk', { session: 'chat', model: 'anthropic' });
    expect((await ask('Clerk', { session, model: 'openai-responses' })).session).toBe(session);
    await ask('Clerk', { session: 'chat', input: { n: 1 } });
    expect(lastSeen().map(({ text }) => text)).toEqual(['Hi', 'Hello', 'Hi', 'Hello', '{"n":1}']);

    for (const other of [await server.user('acme', 'bob'), await server.user('globex', 'eve', ['admin'])]) {
      expect((await other.get('/v1/sessions')).body.items).toEqual([]);
      expect((await other.get(`/v1/sessions/${session}/messages`)).status).toBe(404);
      for (const name of ['chat', session]) {
        expect((await ask('Clerk', { session: name }, other)).session).not.toBe(session);
        expect(lastSeen()).toHaveLength(1);
      }
    }
  });

  test('sessions and messages come in pages', async () => {
    const user = await server.user('acme', 'pager');
    replies({ text: 'Hello' });
    for (const session of ['a', 'b', 'c', 'a']) await ask('Clerk', { session }, user);
    async function pages(path, field) {
      const first = (await user.get(`${path}?limit=2`)).body;
      const second = (await user.get(`${path}?limit=2&after=${first.next}`)).body;
      return [first.items.map((item) => item[field]), second.items.map((item) => item[field]), second.next];
    }
    expect(await pages('/v1/sessions', 'name')).toEqual([['c', 'b'], ['a'], null]);
    expect(await pages('/v1/sessions/a/messages', 'position')).toEqual([[1, 2], [3, 4], null]);
  });

  test('its owner or an admin can delete one, but not during a turn', async () => {
    replies({ text: 'Hello' });
    const { session } = await ask('Clerk', { session: 'gone' });
    const others = [await server.user('acme', 'nosy'), await server.user('globex', 'boss', ['admin'])];
    for (const other of others) expect((await other.delete(`/v1/sessions/${session}`)).status).toBe(404);

    given.script = async () => ({ text: `Status ${(await ann.delete('/v1/sessions/gone')).status}` });
    expect((await ask('Clerk', { session })).output).toBe('Status 409');
    expect((await ann.delete('/v1/sessions/gone')).status).toBe(204);
    expect((await ann.get(`/v1/sessions/${session}`)).status).toBe(404);
    expect(await server.admin('select 1 from p8_core.messages where session_id = $1', [session])).toEqual([]);

    const again = await ask('Clerk', { session: 'gone' });
    expect(lastSeen()).toHaveLength(1);
    const admin = await server.user('acme', 'boss', ['admin']);
    expect((await admin.delete(`/v1/sessions/${again.session}`)).status).toBe(204);
  });

  test('two messages at once take turns', async () => {
    given.script = async ({ messages }) => {
      const running = async () => (await ann.get('/v1/runs?status=running')).body.items;
      if (model.requests.length === 1) await vi.waitFor(async () => expect(await running()).toHaveLength(2), 10_000);
      return { text: `Seen ${messages.length}` };
    };
    const turns = await Promise.all([1, 2].map(() => ask('Clerk', { session: 'busy' })));
    expect(turns.map(({ output }) => output).sort()).toEqual(['Seen 1', 'Seen 3']);
  });

  test('after a cancel in a tool call, the call has a cancelled result and the session works', async () => {
    given.serve = () => 'hang';
    replies({ calls: [getOrder(1)] }, { text: 'Still here' });
    const first = ask('Clerk', { session: 'cancelled' });
    await vi.waitFor(() => expect(shop.requests).toHaveLength(1), 10_000);
    await ann.post(`/v1/runs/${(await messagesOf('cancelled'))[0].run_id}/cancel`);

    expect((await ask('Clerk', { session: 'cancelled' })).output).toBe('Still here');
    expect(lastSeen()[2]).toMatchObject({ role: 'tool', text: expect.stringContaining('cancelled') });
    expect((await first).status).toBe('cancelled');
  });

  test('steps of one run share a session by session_group', async () => {
    given.script = ({ messages }) => ({ text: `Seen ${messages.length}` });
    const step = (id, needs, session_group) => ({ id, needs, session_group, agent: 'Clerk', input: 'Hi' });
    for (const _ of [1, 2]) {
      const run = await runSteps([step('a', [], 'team'), step('b', ['a']), step('c', ['b'], 'team')]);
      expect(run.steps.map(({ result }) => result)).toEqual(['Seen 1', 'Seen 1', 'Seen 3']);
    }
  });
});
