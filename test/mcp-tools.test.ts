import { createMcpHandler, fromJsonSchema, McpServer } from '@modelcontextprotocol/server';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { createNetwork } from '../packages/outbound/network.ts';
import { plainArguments } from '../packages/tools/argument-names.ts';
import { callTool } from '../packages/tools/call.ts';
import { importToolServer } from '../packages/tools/import.ts';
import { parseJson, writeJson } from '../packages/values/json.ts';
import { startService } from './support/http-service.ts';
import { serveFetch } from './support/mcp.ts';

let secret, handle, sessions;
const service = await startService((request) => handle(request));
const network = createNetwork({ secrets: async () => secret, allowLoopback: true, allowedHosts: [] });
let tests = 0;
beforeEach(() => {
  tests++;
  secret = 'made-up-token';
  sessions = new Set();
  service.requests.length = 0;
});
afterAll(() => Promise.all([service.close(), network.close()]));

// Each test has an address of its own, and so no session of another's.
const address = () => `${service.url}/${tests}`;
const tool = (name, more = {}) => ({ name, inputSchema: { type: 'object' }, ...more });
const text = (value) => ({ content: [{ type: 'text', text: value }] });
const sent = (method) => service.requests.filter(({ body }) => body && parseJson(body).method === method);
const importing = (through = network) =>
  importToolServer({ name: 'm', mcp: address(), credential_ref: 'KEY' }, through.forTenant('acme'));

/** A server from before 2026-07-28, which may also say what no SDK would. A method gives a result or a whole `reply`. */
function older(methods, forgottenStatus = 404) {
  handle = async ({ method: verb, headers, body }) => {
    const { id, method, params } = parseJson(body || '{}');
    const answer = (result) => ({ jsonrpc: '2.0', id, result });
    if (method === 'initialize') {
      const session = crypto.randomUUID();
      sessions.add(session);
      const result = {
        protocolVersion: '2025-06-18',
        capabilities: { tools: {} },
        serverInfo: { name: 'm', version: '1' },
      };
      return { json: answer(result), headers: { 'mcp-session-id': session } };
    }
    if (!headers['mcp-session-id']) return { status: 400 };
    if (!sessions.has(headers['mcp-session-id'])) return { status: forgottenStatus };
    if (verb === 'DELETE') sessions.delete(headers['mcp-session-id']);
    if (id === undefined) return { status: 202 };
    const result = await methods[method](params, id);
    const events = [{ jsonrpc: '2.0', method: 'notifications/message', params: {} }, answer(result)];
    const stream = events.map((event) => `event: message\r\ndata: ${writeJson(event)}\r\n\r\n`).join('');
    return result.reply ?? { body: stream, headers: { 'content-type': 'text/event-stream' } };
  };
}
const answering = (result, status?) =>
  older({ 'tools/call': (...given) => result?.call?.(null, ...given) ?? result }, status);

const ANY = { name: 'm__any', operation: 'any', parameters: { type: 'object' }, call: { protocol: 'mcp' } };
function call(args = {}, { tenant = 'acme', signal = new AbortController().signal, which = ANY } = {}) {
  const context = { outbound: network.forTenant(tenant), signal, idempotencyKey: 'once' };
  return callTool(which, { name: 'm', base_url: address(), credential_ref: 'KEY' }, args, context);
}

describe('importing', () => {
  test('reads every page, past an empty cursor, and ends its session', async () => {
    const pages = new Map([
      [undefined, { tools: [tool('a', { annotations: { readOnlyHint: true } })], nextCursor: '' }],
      ['', { tools: [], nextCursor: 'last' }],
      ['last', { tools: [tool('b')] }],
    ]);
    older({ 'tools/list': (params) => pages.get(params?.cursor) });
    expect((await importing()).tools).toMatchObject([
      { name: 'm__a', writes: false },
      { name: 'm__b', writes: true },
    ]);
    expect(sessions.size).toBe(0);
  });

  test('names are valid and distinct, and each broken tool is named', async () => {
    const names = ['files.read', 'files_read', `${'x'.repeat(70)}1`, `${'x'.repeat(70)}2`];
    const broken = [
      null,
      tool('files.read'),
      { name: 'bare' },
      tool('lost', { inputSchema: { type: 'object', properties: { a: { $ref: '#/$defs/none' } } } }),
    ];
    older({ 'tools/list': () => ({ tools: [...names.map((name) => tool(name)), ...broken] }) });
    const { tools, skipped } = await importing();
    expect(tools.map(({ operation }) => operation).sort()).toEqual(names);
    expect(new Set(tools.map(({ name }) => name).filter((name) => /^[\w-]{1,64}$/.test(name))).size).toBe(4);
    expect(skipped.map(({ operation }) => operation)).toEqual(['tool 5', 'files.read', 'bare', 'lost']);
  });

  test('a schema may refer to itself, and a choice at its top becomes one object', async () => {
    const tree = { type: 'object', properties: { n: { type: 'integer' }, child: { $ref: '#' } } };
    const oneOf = ['string', 'integer'].map((type) => ({ properties: { id: { type } } }));
    const listed = [tool('a', { inputSchema: tree }), tool('b', { inputSchema: { oneOf } })];
    older({ 'tools/list': () => ({ tools: listed }), 'tools/call': () => text('ok') });
    const [a, b] = (await importing()).tools;
    expect(await call({ child: { child: { n: 1 } } }, { which: a })).toBe('ok');
    await expect(call({ child: { child: { n: 'x' } } }, { which: a })).rejects.toThrow(
      'child.child.n: must be integer',
    );
    expect(b.parameters).toEqual({
      type: 'object',
      properties: { id: { anyOf: [{ type: 'string' }, { type: 'integer' }] } },
    });
  });

  test('a list without end is refused', async () => {
    older({ 'tools/list': () => ({ tools: [], nextCursor: 'again' }) });
    await expect(importing()).rejects.toThrow('mcp: cannot be read: its list of tools goes on past the limit of 1000');
  });

  test.each([
    [{ status: 401, body: 'who?' }, 'HTTP 401: who?'],
    [{ status: 404 }, 'HTTP 404'],
    [{ body: '<html>' }, 'the reply is not an MCP message'],
  ])('%j is refused', async (reply, message) => {
    handle = () => reply;
    await expect(importing()).rejects.toThrow(`mcp: cannot be read: ${message}`);
  });

  test('the address guard holds', async () => {
    const strict = createNetwork({ secrets: async () => secret, allowLoopback: false, allowedHosts: [] });
    await expect(importing(strict)).rejects.toThrow('is not a public address');
    expect(service.requests).toEqual([]);
  });
});

describe('a session', () => {
  test('is used again with new ids, but not by another tenant or another secret', async () => {
    answering(text('ok'));
    await call();
    await Promise.all([call(), call()]);
    await call({}, { tenant: 'globex' });
    secret = 'rotated';
    await call();
    const used = sent('tools/call').map(({ headers }) => [...sessions].indexOf(headers['mcp-session-id']));
    expect(used).toEqual([0, 0, 0, 1, 2]);
    expect(new Set(sent('tools/call').map(({ body }) => parseJson(body).id)).size).toBe(5);
    expect(sent('tools/call')[2].headers).toMatchObject({
      'mcp-protocol-version': '2025-06-18',
      'idempotency-key': 'once',
    });
    expect(new Set(service.requests.map(({ method }) => method))).toEqual(new Set(['POST']));
  });

  test.each([404, 400])('that is forgotten, with a %i, is opened again', async (status) => {
    answering(text('ok'), status);
    await call();
    sessions.clear();
    expect(await call()).toBe('ok');
    expect(sent('initialize')).toHaveLength(2);
  });

  test('is opened again only once', async () => {
    answering(text('ok'));
    await call();
    answering({ reply: { status: 404 } });
    await expect(call()).rejects.toThrow('HTTP 404');
    expect(sent('tools/call')).toHaveLength(3);
  });

  test('is not needed from 2026-07-28, where marked arguments are also headers', async () => {
    const inputSchema = fromJsonSchema({
      type: 'object',
      properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
    });
    const factory = () => {
      const server = new McpServer({ name: 'new', version: '1' });
      server.registerTool('where.is', { inputSchema }, ({ region }) => text(region));
      return server;
    };
    handle = serveFetch(createMcpHandler(factory, { legacy: 'reject' }).fetch);
    const [which] = (await importing()).tools;
    expect(await call({ region: 'eu' }, { which })).toBe('eu');
    service.requests.length = 0;
    expect(await call({ region: 'us' }, { which })).toBe('us');
    expect(service.requests).toMatchObject([{ headers: { 'mcp-param-region': 'us', 'mcp-name': 'where.is' } }]);
  });
});

describe('a result', () => {
  const parts = [
    { type: 'text', text: 'See:' },
    { type: 'image', mimeType: 'image/png', data: 'AAAA' },
    { type: 'resource', resource: { uri: 'demo://a', text: 'Inside' } },
    { type: 'resource_link', uri: 'demo://b', name: 'b' },
    { type: 'hologram' },
  ];
  test.each([
    [{ ...text('ignored'), structuredContent: { a: 1 } }, { a: 1 }],
    [text(' [1, {"a": 2}]'), [1, { a: 2 }]],
    [text('[not JSON'), '[not JSON'],
    [text('1.10'), '1.10'],
    [{ content: [] }, null],
    [{ content: parts }, 'See:\n[image, image/png, 3 bytes left out]\nInside\n[resource_link, demo://b]\n[hologram]'],
  ])('%j is %j', async (result, value) => {
    answering(result);
    expect(await call()).toEqual(value);
  });

  test('keeps every digit, there and back', async () => {
    answering((params) => ({ content: [], structuredContent: params.arguments }));
    expect(writeJson(await call(parseJson('{"id":9007199254740993}')))).toBe('{"id":9007199254740993}');
  });

  test('does not hold the credential, which a redirect to another origin is not given', async () => {
    const other = await startService(() => ({ status: 403 }));
    answering(text(`you are ${secret}`));
    expect(await call()).toBe('you are [redacted]');
    expect(service.requests.at(-1).headers.authorization).toBe(`Bearer ${secret}`);
    answering({ reply: { status: 307, headers: { location: other.url } } });
    await expect(call()).rejects.toThrow('HTTP 403');
    expect(other.requests.map(({ headers }) => [headers.authorization, headers['mcp-session-id']])).toEqual([
      [undefined, undefined],
    ]);
    await other.close();
  });

  const rpcError = (code) => (_params, id) => ({
    reply: { json: { jsonrpc: '2.0', id, error: { code, message: 'No.' } } },
  });
  test.each([
    ['Out of stock', false, { ...text('Out of stock'), isError: true }],
    ['larger than the limit of 1 MB', false, text('x'.repeat(1_100_000))],
    ['No.', false, rpcError(-32602)],
    ['No.', true, rpcError(-32603)],
    ['HTTP 503', true, { reply: { status: 503 } }],
    ['POST http', true, { reply: 'reset' }],
    [
      'ended before its answer',
      true,
      { reply: { body: 'id: 1\ndata:\n\n', headers: { 'content-type': 'text/event-stream' } } },
    ],
  ])('fails with "%s", retryable: %s', async (message, retryable, result) => {
    answering(result);
    const failure = await call().catch((error) => error);
    expect([failure.message, failure.traits.retryable ?? false]).toEqual([expect.stringContaining(message), retryable]);
    expect(sent('tools/call')).toHaveLength(1);
  });

  test('is not awaited once the call is cancelled', async () => {
    const cancel = new AbortController();
    answering(() => {
      cancel.abort(new Error('cancelled'));
      return { reply: 'hang' };
    });
    await expect(call({}, { signal: cancel.signal })).rejects.toThrow('cancelled');
  });
});

test('plain argument names are valid and distinct, and lead back to the real ones', () => {
  const names = ['page[size]', 'page_size', 'page.size', '$top', '2fa', '名前', '', 'y'.repeat(70), 'y'.repeat(71)];
  const { parameters, restore } = plainArguments({
    properties: Object.fromEntries(names.map((name) => [name, {}])),
    required: names,
  });
  expect(Object.keys(parameters.properties)).toEqual(parameters.required);
  for (const name of parameters.required) expect(name).toMatch(/^[A-Za-z_]\w{0,63}$/);
  const numbered = (keys) => Object.fromEntries(keys.map((key, index) => [key, index]));
  expect(restore(numbered(parameters.required))).toEqual(numbered(names));
});
