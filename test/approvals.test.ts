import { afterAll, expect, test } from 'vitest';
import { ann, ask, getOrder, lastSeen, messagesOf, model, server, shop } from './support/agents.ts';
import {
  agent,
  answer,
  begin,
  cancelOrder,
  delegate,
  leasesOf,
  scripts,
  shopCalls,
  waitingFor,
} from './support/control.ts';
import { openapi, operation } from './support/discovery.ts';
import { linkedLogin } from './support/logins.ts';
import { cleanUp, p8 } from './support/process.ts';
import { moveClock, workflowOf } from './support/runs.ts';

const parameters = ['to', 'from'].map((name) => ({ name, in: 'query', schema: { type: 'string' } }));
const teller = (from) => agent('Teller', { tools: [{ server: 'bank', bind: { from } }] });
await server.apply([
  {
    kind: 'toolserver',
    name: 'bank',
    openapi: openapi({ '/pay': { post: operation('pay', 'Pays', { parameters }) } }),
    base_url: shop.url,
    approvers: ['admin', 'member'],
  },
  teller('{{user.name}}'),
  agent('Lead', { delegates: ['Clerk'] }),
]);
const bob = await server.user('acme', 'bob');
const viewer = await server.user('acme', 'vic', ['viewer']);
const stranger = await server.user('other', 'sam', ['admin']);
const pay = { calls: [{ name: 'bank__pay', arguments: { to: 'zoe' } }] };
afterAll(cleanUp);

test('of two parallel calls one waits for days with no process, and the other is not run again', async () => {
  scripts({ Clerk: [{ calls: [getOrder(1), cancelOrder(2)] }] });
  const turn = await ask('Clerk');
  expect(turn).toMatchObject({ status: 'waiting', approvals: [{ tool: 'shop__cancelOrder', arguments: { id: 2 } }] });
  expect(await waitingFor(turn.run)).toMatchObject([{ call: turn.approvals[0].call, arguments: { id: 2 } }]);
  expect(await leasesOf(turn.run)).toEqual([]);
  expect(shopCalls()).toEqual(['GET /orders/1']);

  await moveClock(server, 3 * 86_400);
  expect((await answer(bob, turn.approvals[0])).status).toBe(404);
  expect((await answer(ann, { run: turn.run, call: 'other' })).status).toBe(404);
  const answers = await Promise.all([1, 2].map(() => answer(ann, turn.approvals[0])));
  expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect(await ann.finished(turn.run)).toMatchObject({ status: 'succeeded', steps: [{ attempts: 1 }] });
  expect(shopCalls()).toEqual(['GET /orders/1', 'DELETE /orders/2']);
  expect(model.requests).toHaveLength(2);
});

test('each call has its own answer, and a refusal is told to the model', async () => {
  scripts({ Clerk: [{ calls: [cancelOrder(1), cancelOrder(2)] }] });
  const run = await begin('Clerk');
  const [first, second] = (await waitingFor(run, 2)).sort((a, b) => a.arguments.id - b.arguments.id);
  await answer(ann, first, false, 'It has shipped');
  await waitingFor(run, 1);
  await answer(ann, second);
  expect((await ann.finished(run)).status).toBe('succeeded');
  expect(lastSeen()[2].text).toContain('approval was denied: It has shipped');
  expect(shopCalls()).toEqual(['DELETE /orders/2']);
});

test('nobody is asked about a call whose arguments do not fit', async () => {
  scripts({ Clerk: [{ calls: [cancelOrder('all')] }] });
  expect(await ask('Clerk')).toMatchObject({ status: 'succeeded', approvals: [] });
  expect(lastSeen()[2].text).toContain('id: must be integer');
});

test('with approvers, only another user of the tenant with the role answers, and sees bound arguments', async () => {
  scripts({ Teller: [pay] });
  const run = await begin('Teller');
  const [waiting] = await waitingFor(run, 1, bob);
  expect(waiting.arguments).toEqual({ to: 'zoe', from: 'ann' });
  for (const [user, status] of [
    [ann, 403],
    [viewer, 404],
    [stranger, 404],
  ]) {
    await waitingFor(run, 0, user);
    expect((await answer(user, waiting)).status).toBe(status);
  }
  await answer(bob, waiting);
  await ann.finished(run);
  expect(shopCalls()).toEqual(['POST /pay?to=zoe&from=ann']);
});

test('arguments that have changed since they were shown are shown again', async () => {
  scripts({ Teller: [pay] });
  const run = await begin('Teller');
  const [shown] = await waitingFor(run, 1, bob);
  await server.apply(teller('treasury'));
  await answer(bob, shown);
  const [again] = await waitingFor(run, 1, bob);
  expect(again.arguments.from).toBe('treasury');
  expect(shopCalls()).toEqual([]);
});

test('a model that repeats a call id gets no use of the earlier approval, or of a repeated answer', async () => {
  const call = { index: 0, id: 'same', function: { name: 'shop__cancelOrder', arguments: '{"id":1}' } };
  const reply = { events: [{ choices: [{ index: 0, delta: { tool_calls: [call] }, finish_reason: 'tool_calls' }] }] };
  scripts({ Clerk: [reply, reply] });
  const run = await begin('Clerk');
  const [first] = await waitingFor(run);
  await answer(ann, first);
  const [second] = await waitingFor(run);
  expect((await answer(ann, first)).status).toBe(409);
  expect(shopCalls()).toHaveLength(1);
  await answer(ann, second);
  await ann.finished(run);
  expect(shopCalls()).toHaveLength(2);
});

test('a new message is told what the session waits for, and after a cancel the session works', async () => {
  scripts({ Lead: [{ calls: [delegate('Clerk', 'Cancel it')] }], Clerk: [{ calls: [cancelOrder(1)] }] });
  const run = await begin('Lead', { session: 'held' });
  const [waiting] = await waitingFor(run);
  const refused = await ask('Lead', { session: 'held' });
  expect(refused.status).toBe('failed');
  expect(refused.error).toContain(`waits for approval of shop__cancelOrder (run ${run}, call ${waiting.call})`);

  await ann.post(`/v1/runs/${run}/cancel`);
  expect((await answer(ann, waiting)).status).toBe(409);
  expect((await ann.get('/v1/approvals')).body.items.map((item) => item.run)).not.toContain(run);
  scripts({ Lead: [{ calls: [delegate('Clerk', 'Never mind')] }], Clerk: [] });
  expect((await ask('Lead', { session: 'held' })).status).toBe('succeeded');
  expect((await messagesOf('held'))[2].text).toMatch(/^cancelled/);
  expect(model.requests.at(-2).messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'user']);
  expect(shopCalls()).toEqual([]);
});

test("calls in a child run's matrix, in a delegate, are listed beside signals, in pages", async () => {
  scripts({ Lead: [{ calls: [delegate('Clerk', 'Cancel it')] }], Clerk: [{ calls: [cancelOrder(1)] }] });
  const child = await workflowOf(server, [{ id: 'each', matrix: { rows: [1, 2], template: { agent: 'Lead' } } }]);
  const { id } = await ann.start(
    await workflowOf(server, [
      { id: 'go', signal: true },
      { id: 'child', workflow: child },
    ]),
  );
  const [signal, ...calls] = await waitingFor(id, 3);
  expect(signal).toMatchObject({ step: 'go', call: null });
  expect(calls).toMatchObject([0, 1].map((index) => ({ step: 'each', index, tool: 'shop__cancelOrder' })));
  const { next } = (await ann.get('/v1/approvals?limit=2')).body;
  expect((await ann.get(`/v1/approvals?after=${next}`)).body.items).toEqual([calls[1]]);

  for (const call of calls) await answer(ann, call);
  await ann.post(`/v1/runs/${id}/signals/go`, {});
  expect((await ann.finished(id)).status).toBe('succeeded');
  expect(shopCalls()).toHaveLength(2);
});

test('p8 approve takes the only call, and asks which of several', async () => {
  scripts({ Clerk: [{ calls: [cancelOrder(1), cancelOrder(2)] }] });
  const run = await begin('Clerk');
  const [denied, kept] = await waitingFor(run, 2);
  const approve = (...args) => p8(['approve', run, ...args], { env: { P8_URL: ann.url, P8_KEY: ann.key } });
  expect((await approve()).stderr).toContain(kept.call);
  expect((await approve(denied.call, '--deny')).stdout).toContain('Denied shop__cancelOrder');
  expect((await approve()).code).toBe(0);
  await ann.finished(run);
  expect(shopCalls()).toEqual([`DELETE /orders/${kept.arguments.id}`]);
});

test.runIf(server.databaseUrl)('a SQL login approves as its user', async () => {
  scripts({ Clerk: [{ calls: [cancelOrder(1)] }] });
  const run = await begin('Clerk');
  const [{ call }] = await waitingFor(run);
  const login = await linkedLogin(server, 'acme', 'ann');
  await login.query('select p8.approve($1, $2)', [run, call]).finally(() => login.end());
  await ann.finished(run);
  expect(shopCalls()).toEqual(['DELETE /orders/1']);
});
