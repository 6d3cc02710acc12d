import { afterAll, expect, test, vi } from 'vitest';
import { ann, ask, getOrder, given, lastSeen, messagesOf, model, server, shop } from './support/agents.ts';
import { agent, begin, gate, leasesOf, scripts, shopCalls } from './support/control.ts';
import { openapi, operation } from './support/discovery.ts';
import { cleanUp, freshData, startDev } from './support/process.ts';
import { eventually } from './support/runs.ts';

afterAll(cleanUp);
const untilShopHas = (count) => eventually(() => expect(shop.requests).toHaveLength(count));

test('messages on a busy session wait with no lease, and are answered in order without using attempts', async () => {
  const first = gate();
  scripts({ Clerk: [(_result, { messages }) => first.opened.then(() => ({ text: `Re ${messages.at(-1).text}` }))] });
  const runs = [];
  for (const input of ['1', '2', 'dropped', '3', '4']) {
    runs.push(await begin('Clerk', { input, session: 'busy' }));
    if (input === '1') await eventually(() => expect(model.requests).toHaveLength(1));
    else await eventually(async () => expect(await leasesOf(runs.at(-1))).toEqual([]));
  }
  await ann.post(`/v1/runs/${runs.splice(2, 1)}/cancel`);
  expect(model.requests).toHaveLength(1);
  first.open();

  for (const run of runs) expect((await ann.finished(run)).steps).toMatchObject([{ status: 'succeeded', attempts: 1 }]);
  expect((await messagesOf('busy')).map(({ text }) => text)).toEqual(
    ['1', '2', '3', '4'].flatMap((n) => [n, `Re ${n}`]),
  );
  expect(await server.admin('select 1 from p8_core.waiting_turns')).toEqual([]);
});

test('after a cancel during a tool call, the call has a result and the session works', async () => {
  given.serve = () => 'hang';
  scripts({ Clerk: [{ calls: [getOrder(1)] }] });
  const run = await begin('Clerk', { session: 'cut' });
  await untilShopHas(1);
  await ann.post(`/v1/runs/${run}/cancel`);
  scripts({ Clerk: [] });
  expect((await ask('Clerk', { session: 'cut' })).status).toBe('succeeded');
  expect(lastSeen()[2]).toMatchObject({ role: 'tool', text: expect.stringMatching(/cancelled/) });
});

test("near its invocation's deadline a turn stops there, and goes on elsewhere in the same attempt", async () => {
  const now = Date.now;
  const elsewhere = gate();
  // The tool call takes nine of the invocation's ten minutes.
  given.serve = () => {
    vi.spyOn(Date, 'now').mockImplementation(() => now() + 540_000);
    return { json: {} };
  };
  scripts({ Clerk: [{ calls: [getOrder(1)] }, () => elsewhere.opened.then(() => ({ text: 'Done' }))] });
  const deliver = vi.spyOn(server.engine, 'deliver').mockResolvedValue();
  const request = { kind: 'agent', name: 'Clerk', input: { input: 'Hi' } };
  const { id, quiet } = await server.engine.startHere(ann.id, request, { deadline: now() + 600_000 });
  await quiet;
  expect(model.requests).toHaveLength(1);
  await eventually(() => expect(deliver).toHaveBeenCalled());
  vi.restoreAllMocks();

  elsewhere.open();
  await server.engine.deliver({ root_id: id });
  expect(await ann.finished(id)).toMatchObject({ output: 'Done', steps: [{ attempts: 1 }] });
  expect(shopCalls()).toHaveLength(1);
});

test('killed after the second of three tool calls, a turn resumes and repeats neither', async () => {
  const settings = { ...(await freshData()), P8_LEASE_SECONDS: '2' };
  const names = ['a', 'b', 'c'];
  const paths = Object.fromEntries(names.map((name) => [`/${name}`, { get: operation(name, name) }]));
  let dev = await startDev(settings);
  await dev.apply([
    { kind: 'model', name: 'chat', api: 'openai-chat', model: 'scripted', base_url: model.url },
    { kind: 'toolserver', name: 'shop', openapi: openapi(paths), base_url: shop.url },
    agent('Clerk', { tools: [{ server: 'shop' }] }),
    { kind: 'workflow', name: 'flow', steps: [{ id: 'turn', agent: 'Clerk' }] },
  ]);
  scripts({ Clerk: names.map((name) => ({ calls: [{ name: `shop__${name}` }] })) });
  given.serve = () => (shop.requests.length === 3 ? 'hang' : { json: {} });
  const { id } = await dev.start('flow');
  await untilShopHas(3);
  await dev.kill('SIGKILL');
  dev = await startDev(settings);

  expect((await dev.finished(id)).output).toBe('Done');
  expect(shopCalls()).toEqual(['GET /a', 'GET /b', 'GET /c', 'GET /c']);
  expect(shop.requests[3].headers['idempotency-key']).toBe(shop.requests[2].headers['idempotency-key']);
  expect(model.requests).toHaveLength(4);
});
