import { afterAll, expect, test } from 'vitest';
import { APIS, ask, given, lastSeen, model, replies, runSteps, server, shop } from './support/agents.ts';
import { startReferenceServer } from './support/mcp.ts';

const reference = await startReferenceServer();
afterAll(() => reference.close());
const everything = { kind: 'toolserver', name: 'everything', mcp: reference.url };
const applied = await server.apply([
  everything,
  { kind: 'agent', name: 'Tester', tools: [{ server: 'everything', tools: ['get-sum', 'get-resource-reference'] }] },
]);
const failing = { resourceId: -1 };

test("the reference server's tools import, and reading them again changes nothing", async () => {
  expect(applied.warnings).toMatchObject([{ message: expect.stringContaining('simulate-research-query is left out') }]);
  const { tools } = (await server.get('/v1/definitions/toolserver/everything')).body;
  expect(tools).toContainEqual(expect.objectContaining({ name: 'everything__echo', writes: false }));
  expect(tools).toContainEqual(expect.objectContaining({ name: 'everything__toggle-simulated-logging', writes: true }));
  expect((await server.apply(everything)).items).toMatchObject([{ version: 1, changed: false }]);
});

test('tool steps call them', async () => {
  const run = await runSteps([
    { id: 'weather', tool: 'get-structured-content', input: { location: 'Chicago' } },
    { id: 'echo', needs: ['weather'], tool: 'echo', input: { message: '{{steps.weather.result.conditions}}' } },
    { id: 'image', tool: 'get-tiny-image' },
    { id: 'slow', tool: 'trigger-long-running-operation', input: { duration: 0.05, steps: 2 } },
  ]);
  const [weather, echo, image, slow] = run.steps.map(({ result }) => result);
  expect([run.status, echo]).toEqual(['succeeded', `Echo: ${weather.conditions}`]);
  expect(image).toMatch(/\n\[image, image\/png, \d+ bytes left out\]\n/);
  expect(slow).toContain('completed');
});

test('isError fails a step for good', async () => {
  const { steps } = await runSteps([{ id: 'bad', tool: 'get-resource-reference', input: failing }]);
  expect(steps).toMatchObject([
    { status: 'failed', attempts: 1, error: expect.stringContaining('Invalid resourceId') },
  ]);
});

test('an agent calls them side by side, and is told of an error', async () => {
  const sums = [1, 2].map((a) => ({ name: 'everything__get-sum', arguments: { a, b: 40 } }));
  replies({ calls: [...sums, { name: 'everything__get-resource-reference', arguments: failing }] }, { text: 'Done.' });
  expect(await ask('Tester')).toMatchObject({ status: 'succeeded', output: 'Done.' });
  const told = ['is 41', 'is 42', 'Invalid resourceId'].map((text) => ({ text: expect.stringContaining(text) }));
  expect(lastSeen().slice(-3)).toMatchObject(told);
});

test('applying again reads the server again', async () => {
  const definition = { kind: 'toolserver', name: 'changing', mcp: shop.url };
  for (const [index, name] of ['before', 'after'].entries()) {
    const serverInfo = { name: 'changing', version: '1' };
    const result = { protocolVersion: '2025-03-26', capabilities: {}, serverInfo, tools: [{ name, inputSchema: {} }] };
    given.serve = ({ body }) => ({ json: { jsonrpc: '2.0', id: JSON.parse(body).id, result } });
    expect((await server.apply(definition)).items).toMatchObject([{ version: index + 1, changed: true }]);
    expect((await server.get('/v1/definitions/toolserver/changing')).body.tools).toMatchObject([
      { name: `changing__${name}` },
    ]);
  }
});

test.each([
  [{}, 'openapi: is required, unless mcp'],
  [{ mcp: reference.url, openapi: {} }, 'mcp: cannot stand beside openapi'],
  [{ mcp: reference.url, base_url: reference.url }, 'base_url: is only for openapi'],
  [{ mcp: 'npx server' }, 'mcp: must be an http'],
  [{ mcp: reference.url, credential_ref: 'UNSET' }, 'credential UNSET is not set'],
])('a tool server with the keys of %j is refused', (keys, message) =>
  expect(server.apply({ kind: 'toolserver', name: 'odd', ...keys })).rejects.toThrow(message),
);

test.each(APIS)('%s is offered plain argument names, and the service gets its own', async (api) => {
  const parameters = ['page[size]', '$top', '$filter'].map((name) => ({ name, in: 'query', schema: {} }));
  const openapi = { openapi: '3.1.0', paths: { '/items': { get: { operationId: 'list', parameters } } } };
  await server.apply([
    { kind: 'toolserver', name: 'odata', openapi, base_url: shop.url },
    { kind: 'agent', name: 'Lister', discover: false, tools: [{ server: 'odata', bind: { $filter: 'mine' } }] },
  ]);
  replies({ calls: [{ name: 'odata__list', arguments: { page_size: 5, top: 2 } }] }, { text: 'Done.' });
  await ask('Lister', { model: api });
  const offered = model.requests[0].tools.find(({ name }) => name === 'odata__list');
  expect(Object.keys(offered.parameters.properties).sort()).toEqual(['page_size', 'top']);
  expect(shop.requests).toMatchObject([{ path: '/items?page%5Bsize%5D=5&%24top=2&%24filter=mine' }]);
});
