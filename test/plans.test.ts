import { expect, test } from 'vitest';
import { ann, ask, lastSeen, model, server, shop } from './support/agents.ts';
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
import { activate, call, openapi, operation, resultsIn, toolNames } from './support/discovery.ts';
import { eventually, moveClock } from './support/runs.ts';

await server.apply([
  agent('Secret', { properties: { name: { type: 'string' } } }),
  agent('Planner', { plan: true, entities: ['Note'], delegates: ['Clerk', 'Planner'], tools: [{ server: 'shop' }] }),
  agent('Bound', { plan: true, tools: [{ server: 'shop', bind: { id: 7 } }] }),
]);
await ann.post(
  '/v1/entities/Note/records',
  [1, 2].map((order_no) => ({ text: 'Late', order_no })),
);
await ann.post('/v1/entities/Secret/records', [{ name: 'hidden' }]);

const plan = (...steps) => call('run_plan', { steps });
const childrenOf = async (run) => (await ann.get(`/v1/runs?parent=${run}`)).body.items;
const told = () => lastSeen().at(-1);

test('only an agent with plan: true is offered the tool', async () => {
  scripts({ Clerk: [], Planner: [] });
  await ask('Clerk');
  await ask('Planner');
  expect(model.requests.map((request) => toolNames(request).includes('run_plan'))).toEqual([false, true]);
});

test('a faulty plan is repaired, and runs as a child run whose results and usage come back', async () => {
  const late = { id: 'late', sql: 'select order_no from entities.note order by 1' };
  const template = { tool: 'getOrder', input: { id: '{{item.order_no}}' } };
  const each = { id: 'each', matrix: { rows: '{{steps.late.result}}', template } };
  const tell = { id: 'tell', needs: ['each'], agent: 'Clerk', input: '{{steps.each.result.total}} are late' };
  scripts({
    Planner: [plan(late, each), plan(late, { ...each, needs: ['late'] }, tell)],
    Clerk: [(_result, { messages }) => ({ text: `Heard: ${messages[0].text}` })],
  });
  const turn = await ask('Planner');
  const [fault, outcome] = resultsIn(model.requests.at(-1));
  expect(fault.text).toMatch(/steps.1.matrix.rows: .*add it to that step's needs/);
  expect(outcome.result.steps).toMatchObject([
    { result: [{ order_no: 1 }, { order_no: 2 }] },
    { items: [{ result: { path: '/orders/1' } }, { result: { path: '/orders/2' } }] },
    { result: 'Heard: 2 are late' },
  ]);
  expect(await childrenOf(turn.run)).toMatchObject([{ id: outcome.result.run, kind: 'plan', status: 'succeeded' }]);
  expect(turn.usage.model_calls).toBe(4);
});

test.each([
  [{ rest: 'http://127.0.0.1/' }, 'rest: is not allowed in a plan'],
  [{ save: { entity: 'Note', records: [] } }, 'save: is not allowed'],
  [{ workflow: 'notes' }, 'workflow: is not allowed'],
  [{ matrix: { rows: [1], template: { work: true } } }, 'template.work: is not allowed'],
  [{ agent: 'Clerk', retry: { attempts: 1000 } }, 'retry: is not allowed'],
  [{ sql: { statement: 'delete from entities.note', write: true } }, 'can only read'],
  [{ sql: 'delete from entities.note' }, 'DELETE changes data'],
  [{ sql: "select p8.start_workflow('notes')" }, 'changes data'],
  [{ sql: 'select * from entities.secret' }, 'no table entities.secret'],
  [{ sql: 'select * from p8.messages' }, 'no table p8.messages'],
  [{ sql: 'select nope from entities.note' }, 'column "nope" does not exist'],
  [{ timer: 1, when: 'exists (select from entities.secret)' }, 'no table entities.secret'],
  [{ matrix: { rows: 'select * from entities.secret', template: { timer: 1 } } }, 'no table entities.secret'],
  [{ p8ql: 'TEXT "hidden" FROM Secret' }, 'you have no entity "Secret"'],
  [{ agent: 'Note', input: 'Hi' }, 'you have no agent "Note"'],
  [{ agent: 'Clerk' }, 'steps.0.input: is needed'],
  [{ matrix: { rows: [1], template: { agent: 'Clerk' } } }, 'template.input: is needed'],
  [{ tool: 'office__getOrder' }, 'you have no API tool'],
  [{ timer: '8d' }, 'at most 7d'],
])('%j is refused, and starts nothing', async (step, fault) => {
  scripts({ Planner: [plan({ id: 'a', ...step })] });
  const turn = await ask('Planner');
  expect(told().text).toContain(fault);
  expect(await childrenOf(turn.run)).toEqual([]);
});

test("lookups are held to the agent's entities, in a step and in a condition", async () => {
  const when = "p8.lookup(array['hidden'])::jsonb -> 'rows' <> '[]'";
  const steps = [plan({ id: 'a', p8ql: 'LOOKUP "hidden"' }, { id: 'b', when, timer: 0 })];
  scripts({ Planner: steps, Bound: steps });
  await ask('Planner');
  expect(told().result.steps).toMatchObject([{ result: [] }, { status: 'skipped' }]);
  await ask('Bound');
  expect(told().result.steps).toMatchObject([{ result: [{ name: 'hidden' }] }, { status: 'succeeded' }]);
});

test('size, fan-out and nesting are limited', async () => {
  const many = Array.from({ length: 21 }, (_, no) => ({ id: `s${no}`, timer: 0 }));
  const wide = { id: 'a', matrix: { rows: 'select generate_series(1, 101)', max_fanout: 500, template: { timer: 0 } } };
  const nested = (_result, { messages }) =>
    messages[0].text === 'Hi' ? plan({ id: 'a', agent: 'Planner', input: 'Inner' }) : plan({ id: 'a', timer: 0 });
  scripts({ Planner: [nested, plan(...many), plan(wide)] });
  await ask('Planner');
  expect(model.requests[2].messages.at(-1).text).toContain('cannot start another');
  const [, tooMany, tooWide] = resultsIn(model.requests.at(-1));
  expect(tooMany.text).toContain('limit of 20 steps');
  expect(tooWide.text).toContain('max_fanout of 100');
});

test("a plan's write keeps its bound arguments and waits for approval; two plans each start once", async () => {
  const write = plan({ id: 'undo', tool: 'shop__cancelOrder', input: { id: 1 } });
  scripts({ Bound: [{ calls: [...write.calls, ...plan({ id: 'a', sql: 'select 1 as one' }).calls] }] });
  const run = await begin('Bound');
  const [waiting] = await waitingFor(run);
  expect(waiting).toMatchObject({ step: 'undo', tool: 'shop__cancelOrder', arguments: { id: 7 } });
  expect(await leasesOf(run)).toEqual([]);
  expect(shopCalls()).toEqual([]);
  await answer(ann, waiting);
  expect(await ann.finished(run)).toMatchObject({ status: 'succeeded', steps: [{ attempts: 1 }] });
  expect(shopCalls()).toEqual(['DELETE /orders/7']);
  expect(await childrenOf(run)).toHaveLength(2);
});

test('a write that a delegate activates waits in its call and in its plan, and only the approved ones are made', async () => {
  await server.apply([agent('Helper', { plan: true }), agent('Lead', { delegates: ['Helper'] })]);
  const template = { tool: 'cancelOrder', input: { id: '{{item.id}}' } };
  const writes = plan({ id: 'each', matrix: { rows: [{ id: 2 }, { id: 3 }], template, min_success: 0.5 } });
  scripts({
    Lead: [{ calls: [delegate('Helper', 'Cancel them')] }],
    Helper: [activate('shop__cancelOrder'), { calls: [cancelOrder(1), ...writes.calls] }],
  });
  const run = await begin('Lead');
  const waiting = await waitingFor(run, 3);
  expect(shopCalls()).toEqual([]);
  for (const one of waiting) await answer(ann, one, one.arguments.id !== 3);
  expect(await ann.finished(run)).toMatchObject({ status: 'succeeded', steps: [{ attempts: 1 }] });
  expect(shopCalls().sort()).toEqual(['DELETE /orders/1', 'DELETE /orders/2']);
});

test('a plan takes arguments by the names that the model was offered, and by their real ones', async () => {
  const parameters = [{ name: 'page[size]', in: 'query', schema: { type: 'integer' } }];
  const paths = { '/items': { get: operation('listItems', 'Lists.', { parameters }) } };
  await server.apply([
    { kind: 'toolserver', name: 'stock', openapi: openapi(paths), base_url: shop.url },
    agent('Pager', { plan: true, tools: [{ server: 'stock' }] }),
  ]);
  const offered = { id: 'a', tool: 'listItems', input: { page_size: 1 } };
  scripts({ Pager: [plan(offered, { id: 'b', needs: ['a'], tool: 'listItems', input: { 'page[size]': 2 } })] });
  await ask('Pager');
  expect(shopCalls().map(decodeURIComponent)).toEqual(['GET /items?page[size]=1', 'GET /items?page[size]=2']);
});

test('cancelling the turn cancels its plan, and cancelling the plan is told to the model', async () => {
  scripts({ Planner: [plan({ id: 'a', timer: '1d' })] });
  const started = async () => {
    const run = await begin('Planner');
    await waitingFor(run, 0);
    return [run, (await childrenOf(run))[0].id];
  };
  const [run, child] = await started();
  await ann.post(`/v1/runs/${run}/cancel`);
  expect((await ann.finished(child)).status).toBe('cancelled');

  const [other, otherChild] = await started();
  await ann.post(`/v1/runs/${otherChild}/cancel`);
  expect((await ann.finished(other)).status).toBe('succeeded');
  expect(told().text).toContain('cancelled on request');
});

test("plans' versions and approvals are pruned with their runs", async () => {
  const left = () =>
    server.admin(
      "select 1 from p8_core.definition_versions where kind = 'plan' union all select 1 from p8_core.approvals",
    );
  expect(await left()).not.toEqual([]);
  await moveClock(server, 400 * 86_400);
  await eventually(async () => expect(await left()).toEqual([]));
});
