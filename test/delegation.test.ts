import { expect, test } from 'vitest';
import { ann, ask, getOrder, lastSeen, model, server } from './support/agents.ts';
import {
  agent,
  agentOf,
  answer,
  begin,
  cancelOrder,
  delegate,
  gate,
  scripts,
  shopCalls,
  waitingFor,
} from './support/control.ts';
import { activate, call, resultsIn, toolNames } from './support/discovery.ts';

await server.apply([
  agent('Lead', { delegates: ['Clerk', 'Manager', 'Note'] }),
  agent('Head', { delegates: ['Lead'] }),
  agent('Ping', { delegates: ['Pong'] }),
  agent('Pong', { delegates: ['Ping'] }),
  agent('Blinkered', { entities: [] }),
  agent('Bound', { plan: true, tools: [{ server: 'shop', bind: { id: 7 } }] }),
  agent('Rival', { tools: [{ server: 'shop', bind: { id: 8 } }] }),
]);
const requestsOf = (name) => model.requests.filter((request) => agentOf(request) === name);
const textsOf = ({ messages }) => messages.map(({ text }) => text);

test('a delegate sees its own earlier turns and nothing of its caller, and usage adds up', async () => {
  scripts({ Lead: [{ calls: [delegate('Clerk', 'Where is it?')] }], Clerk: [{ text: 'In Cork.' }] });
  const turn = await ask('Lead', { input: 'My password is swordfish', session: 'own' });
  expect(lastSeen().at(-1).text).toBe('In Cork.');
  expect(turn.usage.model_calls).toBe(3);

  await ask('Lead', { input: 'swordfish again', session: 'own' });
  expect(textsOf(requestsOf('Clerk')[1])).toEqual(['Where is it?', 'In Cork.', 'Where is it?']);
  expect(JSON.stringify(requestsOf('Clerk'))).not.toMatch(/swordfish|You are Lead/);
  expect((await ann.get('/v1/sessions/own/messages?branch=main/Clerk')).body.items).toHaveLength(4);
});

test('only delegates that are open to the caller are offered, and a dangling one is refused', async () => {
  scripts({ Lead: [{ calls: [delegate('Manager', 'Do it')] }] });
  await ask('Lead');
  expect(toolNames(model.requests[0]).filter((name) => name.startsWith('agent__'))).toEqual([
    'agent__Clerk',
    'agent__Note',
  ]);
  expect(lastSeen().at(-1).text).toContain('no tool named');
  await expect(server.apply(agent('Lost', { delegates: ['Clark'] }))).rejects.toThrow(/did you mean .*Clerk/);
});

test('parallel calls to one delegate run side by side', async () => {
  const both = gate();
  const echo = async (_result, request) => {
    if (requestsOf('Clerk').length === 2) both.open();
    await both.opened;
    return { text: `Got ${textsOf(request)}` };
  };
  scripts({ Lead: [{ calls: [delegate('Clerk', 'a'), delegate('Clerk', 'b')] }], Clerk: [echo] });
  await ask('Lead');
  expect(
    resultsIn(model.requests.at(-1))
      .map(({ text }) => text)
      .sort(),
  ).toEqual(['Got a', 'Got b']);
});

test("a delegate's failure is told to its caller, who can ask again", async () => {
  const asking = { calls: [delegate('Clerk', 'Try')] };
  const flaky = () =>
    requestsOf('Clerk').length > 1 ? { text: 'Fine' } : { error: { status: 400, message: 'No way' } };
  scripts({ Lead: [asking, asking], Clerk: [flaky] });
  expect((await ask('Lead')).status).toBe('succeeded');
  expect(resultsIn(model.requests.at(-1)).map(({ text }) => text)).toEqual([
    expect.stringMatching(/Clerk failed.*No way/),
    'Fine',
  ]);
});

test('resuming two levels down repeats nothing, and a structured delegate saves once', async () => {
  scripts({
    Head: [{ calls: [delegate('Lead', 'Sort it out')] }],
    Lead: [{ calls: [delegate('Note', 'Note it'), delegate('Clerk', 'Cancel it')] }],
    Note: [{ answer: { text: 'Noted' } }],
    Clerk: [{ calls: [getOrder(1)] }, { calls: [cancelOrder(1)] }],
  });
  const run = await begin('Head');
  await answer(ann, (await waitingFor(run))[0]);
  expect((await ann.finished(run)).status).toBe('succeeded');
  expect(['Head', 'Lead', 'Note', 'Clerk'].map((name) => requestsOf(name).length)).toEqual([2, 2, 1, 3]);
  expect(shopCalls()).toEqual(['GET /orders/1', 'DELETE /orders/1']);
  expect((await ann.run('notes')).output).toEqual([{ text: 'Noted', order_no: null }]);
});

test('agents that delegate to each other stop at the depth limit', async () => {
  scripts({ Ping: [{ calls: [delegate('Pong', 'Yours')] }], Pong: [{ calls: [delegate('Ping', 'Yours')] }] });
  expect((await ask('Ping')).usage.model_calls).toBe(10);
  expect(model.requests[5].messages.at(-1).text).toContain('limit of 4 levels');
});

test('and at the limit on turns, when each calls several', async () => {
  const thrice = (name) => [{ calls: [1, 2, 3].map(() => delegate(name, 'Yours')) }];
  scripts({ Ping: thrice('Pong'), Pong: thrice('Ping') });
  expect(await ask('Ping')).toMatchObject({ status: 'succeeded', usage: { model_calls: 2 * 51 } });
});

test('an agent that was picked up by discovery, and its own delegates, read no more than their caller', async () => {
  await ann.post('/v1/entities/Note/records', [{ text: 'Private' }]);
  const reading = [call('query', { query: 'select text from entities.note' })];
  const asking = [{ calls: [delegate('Clerk', 'Read')] }];
  scripts({ Blinkered: [activate('Lead'), { calls: [delegate('Lead', 'Read')] }], Lead: asking, Clerk: reading });
  await ask('Blinkered');
  expect(requestsOf('Clerk')[1].messages.at(-1).text).toContain('no table entities.note that you can read');
  await ask('Lead');
  expect(requestsOf('Clerk')[3].messages.at(-1).text).toContain('Private');
});

test.each([
  ['a call', { calls: [delegate('Lead', 'Look')] }],
  ['a plan', call('run_plan', { steps: [{ id: 'a', agent: 'Lead', input: 'Look' }] })],
])("an agent that was picked up is no way round its caller's bind, in %s", async (_, asking) => {
  const looking = [{ calls: [getOrder(1)] }];
  scripts({
    Bound: [activate('Lead', 'Rival'), asking, { calls: [delegate('Rival', 'Look')] }],
    Lead: [{ calls: [delegate('Clerk', 'Look')] }],
    Clerk: looking,
    Rival: looking,
  });
  await ask('Bound');
  await ask('Lead');
  expect(shopCalls()).toEqual(['GET /orders/7', 'GET /orders/7', 'GET /orders/1']);
});
