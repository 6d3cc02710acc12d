import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OlderTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterAll, describe, expect, test } from 'vitest';
import { ann, lastSeen, replies, server, shop } from './support/agents.ts';

const input = { required: ['n'], properties: { n: { type: 'integer' }, anything: true } };
const workflow = (name, step, more = {}) => ({ kind: 'workflow', name, steps: [{ id: 'only', ...step }], ...more });
await server.apply([
  workflow(
    'double',
    { sql: 'select {{run.n}}::bigint * 2 as n' },
    { input, description: 'Doubles.', output: { n: '{{steps.only.result.0.n}}' } },
  ),
  workflow('give-up', { fail: 'Not today.' }),
  workflow('gate', { signal: true }, { output: { said: '{{steps.only.result}}' } }),
]);
const [boss, viewer, stranger] = await Promise.all([
  server.user('acme', 'boss', ['admin']),
  server.user('acme', 'viewer', ['viewer']),
  server.user('globex', 'stranger', ['admin']),
]);
await ann.post('/v1/entities/Note/records', [{ text: 'Only for Ann' }]);

const INFO = { name: 'test', version: '1' };
const CLIENTS = {
  '2026-07-28': () => [
    new Client(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
    StreamableHTTPClientTransport,
  ],
  'an older protocol': () => [new OlderClient(INFO), OlderTransport],
};
const opened = [];
afterAll(() => Promise.all(opened.map((client) => client.close())));

async function connect(make, { key }) {
  const [client, Transport] = make();
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new Transport(new URL(`${server.url}/v1/mcp`), { requestInit }));
  opened.push(client);
  return {
    list: async () => (await client.listTools()).tools,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    call: (name, args) => client.callTool({ name, arguments: args }),
    value: async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent,
  };
}
const errorWith = (text) => ({ isError: true, content: [{ text: expect.stringContaining(text) }] });

describe.each(Object.entries(CLIENTS))('the stock client for %s', async (_protocol, make) => {
  const mcp = await connect(make, ann);

  test("lists what the caller's roles allow", async () => {
    expect(await mcp.names()).toEqual(expect.arrayContaining(['query', 'get_run', 'agent__Clerk', 'workflow__double']));
    expect(await mcp.names()).not.toContain('agent__Manager');
    expect(await (await connect(make, boss)).names()).toContain('agent__Manager');
    expect(await (await connect(make, viewer)).names()).toEqual(['query', 'get_run']);
    expect((await mcp.list()).find(({ name }) => name === 'workflow__double')).toMatchObject({
      description: expect.stringContaining('Doubles.'),
      inputSchema: { type: 'object', required: ['n'], properties: { n: { type: 'integer' } } },
    });
  });

  test('asks an agent, and goes on in its session', async () => {
    replies({ text: 'One.' }, { text: 'Two.' });
    const first = await mcp.value('agent__Clerk', { input: 'First' });
    expect(first).toMatchObject({ status: 'succeeded', output: 'One.' });
    expect(await mcp.value('agent__Clerk', { input: 'Second', session: first.session })).toMatchObject({
      output: 'Two.',
    });
    expect(lastSeen().map(({ text }) => text)).toEqual(['First', 'One.', 'Second']);
  });

  test('runs a workflow and a query', async () => {
    expect(await mcp.value('workflow__double', { n: 21 })).toMatchObject({ status: 'succeeded', output: { n: 42 } });
    expect((await mcp.value('query', { query: 'select text from entities.note' })).rows).toEqual([
      { text: 'Only for Ann' },
    ]);
  });

  test('gets the result of a turn that waited for approval', async () => {
    replies({ calls: [{ name: 'shop__cancelOrder', arguments: { id: 7 } }] }, { text: 'Cancelled.' });
    const { run, status, approvals } = await mcp.value('agent__Clerk', { input: 'Cancel 7' });
    expect([status, approvals, shop.requests]).toMatchObject(['waiting', [{ tool: 'shop__cancelOrder' }], []]);
    await ann.post(`/v1/runs/${run}/approvals/${approvals[0].call}`, { approved: true });
    expect(await mcp.value('get_run', { run })).toMatchObject({ status: 'succeeded', output: 'Cancelled.' });
  });

  test('gets the result of a workflow that waited for a signal', async () => {
    const { id: run } = await ann.start('gate');
    expect(await mcp.value('get_run', { run, wait: 0 })).toMatchObject({ status: 'waiting' });
    await ann.post(`/v1/runs/${run}/signals/only`, '"go"');
    expect(await mcp.value('get_run', { run })).toMatchObject({ status: 'succeeded', output: { said: 'go' } });
  });

  test.each([
    ['workflow__give-up', {}, 'Not today.'],
    ['workflow__double', { n: 'x' }, 'n: must be integer'],
    ['agent__Clerk', { input: 'Hi', limit: 5 }, 'limit: is not known here'],
    ['agent__Manager', { input: 'Hi' }, 'there is no agent named "Manager"'],
    ['query', { query: 'LOOKUP' }, 'LOOKUP'],
    ['get_run', { run: 'last' }, 'run: '],
    ['constructor', {}, 'there is no tool'],
  ])('is told why %s cannot take %j', async (name, args, message) => {
    expect(await mcp.call(name, args)).toMatchObject(errorWith(message));
  });

  test("shows another tenant nothing of the caller's", async () => {
    replies({ text: 'Private.' });
    const { run, session } = await mcp.value('agent__Clerk', { input: 'Secret' });
    const other = await connect(make, stranger);
    expect(await other.call('get_run', { run })).toMatchObject(errorWith('there is no run'));
    expect((await other.value('query', { query: 'select text from entities.note' })).rows).toEqual([]);
    await other.call('agent__Clerk', { input: 'Hi', session });
    expect(lastSeen().map(({ text }) => text)).not.toContain('Private.');
  });

  test('needs a key', () => expect(connect(make, { key: 'wrong' })).rejects.toThrow());
});

describe('a request', () => {
  const post = (body) =>
    ann.post('/v1/mcp', body, { 'content-type': 'application/json', accept: 'application/json, text/event-stream' });
  const calling = (args) =>
    `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"workflow__double","arguments":${args}}}`;

  test('keeps every digit', async () => {
    expect((await post(calling('{"n":9007199254740993}'))).text).toContain('18014398509481986');
  });

  test('that breaks the protocol gets its error', async () => {
    expect(await post('{"hello":1}')).toMatchObject({ status: 400, body: { error: { code: expect.any(Number) } } });
    expect((await ann.post('/v1/mcp', JSON.parse(calling('{"n":1}')), { accept: 'text/plain' })).status).toBe(406);
  });

  test('is held to the limits, and is one message', async () => {
    expect((await post(calling(`{"anything":"${'x'.repeat(5 * 1024 * 1024)}"}`))).status).toBe(413);
    expect((await post(calling(`{"anything":${'['.repeat(70)}${']'.repeat(70)}}`))).text).toContain('nested deeper');
    expect((await post(`[${calling('{"n":1}')}]`)).status).toBe(400);
    expect((await ann.get('/v1/mcp')).status).toBe(405);
  });
});

test('a long list of tools comes in pages', async () => {
  await server.apply(Array.from({ length: 500 }, (_, index) => workflow(`w${index}`, { timer: 1 })));
  const names = await (await connect(CLIENTS['2026-07-28'], ann)).names();
  expect([names.filter((name) => /__w\d/.test(name)).length, new Set(names).size]).toEqual([500, names.length]);
});
