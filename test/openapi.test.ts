import { readdirSync, readFileSync } from 'node:fs';
import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { replies, server } from './support/agents.ts';
import { startServer } from './support/server.ts';

const published = async (path) => (await fetch(server.url + path)).json();
const openapi = await published('/openapi.json');

describe('/openapi.json', () => {
  test('is valid OpenAPI 3.1', async () => {
    expect(await new Validator().validate(structuredClone(openapi))).toEqual({ valid: true });
  });

  test('imports as a tool server, with a tool for each operation', async () => {
    await server.apply({
      kind: 'toolserver',
      name: 'own',
      openapi: `${server.url}/openapi.json`,
      base_url: server.url,
    });
    const { tools } = (await server.get('/v1/definitions/toolserver/own')).body;
    expect(tools).toHaveLength(Object.values(openapi.paths).flatMap(Object.keys).length);
  });

  test('describes the real reply of every operation that answers in JSON', async () => {
    const ajv = addFormats(new Ajv2020({ strict: false, allErrors: true }));
    const called = new Set();
    const values = { kind: 'workflow' };
    const faults = [];

    /** Placeholders are filled from `values`, unless `at` names others. */
    async function call(operation, { body, at, query = '', headers, as = server, status } = {}) {
      const [method, path] = operation.split(' ');
      const filled = path.replace(/{(\w+)}/g, (_, name) => ({ ...values, ...at })[name]) + query;
      const reply = await (method === 'get' ? as.get(filled) : as[method](filled, body, headers));
      const { responses } = openapi.paths[path][method];
      const declared = responses[status ? 'default' : reply.status];
      if (status) expect(reply.status).toBe(status);
      expect(declared, `${operation}: ${reply.status} ${reply.text}`).toBeDefined();
      called.add(operation);
      if (reply.status === 204) return;
      const { schema } = declared.content[reply.headers.get('content-type').split(';')[0]];
      if (!ajv.validate({ ...schema, components: openapi.components }, reply.body))
        faults.push(`${operation}: ${ajv.errorsText()}`);
      if (reply.body.items?.length === 0 && path !== '/v1/dead-letters') faults.push(`${operation}: no item to check`);
      return reply.body;
    }

    const steps = [
      { id: 'each', matrix: { rows: [1], template: { sql: 'select 1' } } },
      { id: 'gate', signal: true },
      { id: 'job', work: true },
    ];
    const schedule = { kind: 'schedule', name: 'flow', workflow: 'notes', cron: '0 0 1 1 *' };
    await call('post /v1/definitions', { body: [{ kind: 'workflow', name: 'flow', steps }, schedule] });
    await call('post /v1/definitions', { body: 'kind: nothing', status: 400 });
    values.name = 'flow';
    await call('get /v1/definitions/{kind}');
    for (const kind of ['workflow', 'schedule']) await call('get /v1/definitions/{kind}/{name}', { at: { kind } });
    await call('delete /v1/definitions/{kind}/{name}', { at: { kind: 'schedule' } });

    const start = { body: {}, headers: { 'idempotency-key': 'k' } };
    await call('post /v1/workflows/{name}/runs', start);
    values.id = (await call('post /v1/workflows/{name}/runs', start)).id;
    const { key } = await call('post /v1/users', { body: { name: 'mill', roles: ['worker'] } });
    const as = { post: (path, body) => server.post(path, body, { authorization: `Bearer ${key}` }) };
    for (const [end, body] of [
      ['fail', { terminal: true }],
      ['complete', {}],
    ]) {
      const at = (await call('post /v1/leases', { as, body: {} })).items[0];
      await call('post /v1/leases/{lease}/heartbeat', { as, at });
      await call(`post /v1/leases/{lease}/${end}`, { as, at, body });
      if (end === 'fail') await call('post /v1/runs/{id}/retry');
    }
    await call('post /v1/runs/{id}/signals/{step}', { at: { step: 'gate' }, body: {} });
    await call('get /v1/runs/{id}', { query: '?wait=30' });
    await call('get /v1/runs/{id}/steps/{step}/items', { at: { step: 'each' } });
    await call('get /v1/runs/{id}/graph');
    for (const { id: step } of steps) await call('get /v1/runs/{id}/steps/{step}', { at: { step } });
    await call('get /v1/models/{name}', { at: { name: 'Clerk' } });
    await call('post /v1/runs/{id}/cancel', { at: await server.start('flow') });

    replies({ calls: [{ name: 'shop__cancelOrder', arguments: { id: 7 } }] }, { text: 'Done' });
    const turn = await call('post /v1/agents/{name}/turns', { at: { name: 'Clerk' }, body: { input: 'Hi' } });
    await call('get /v1/approvals');
    await call('post /v1/runs/{id}/approvals/{call}', {
      at: { id: turn.run, ...turn.approvals[0] },
      body: { approved: true },
    });
    await server.finished(turn.run);
    await call('post /v1/chat/completions', { body: { model: 'Clerk', messages: [{ role: 'user', content: 'Hi' }] } });

    values.name = 'Note';
    await call('post /v1/entities/{name}/records', { body: [{ text: 'a' }] });
    await call('get /v1/entities/{name}');
    await call('delete /v1/entities/{name}/records/{id}', {
      at: { id: (await call('get /v1/entities/{name}/records')).items[0].id },
    });
    await call('post /v1/query', { body: { query: 'select 1' } });
    await call('post /v1/edges', { body: [{ from: 'a', relation: 'r', to: 'b' }] });
    const vault = await startServer({ env: { P8_ENCRYPTION_KEY: Buffer.alloc(32, 1).toString('base64') } });
    onTestFinished(vault.close);
    await call('put /v1/credentials/{name}', { as: vault, body: { value: 'made-up', origins: [server.url] } });
    await call('get /v1/credentials', { as: vault });
    await call('delete /v1/credentials/{name}', { as: vault });
    await call('put /v1/roles/{name}', { body: { permissions: ['data.read'] } });
    await call('post /v1/tokens', { body: { agents: ['Clerk'] } });
    await call('delete /v1/keys/{id}', { at: await call('post /v1/keys', { body: {} }) });

    const operations = Object.entries(openapi.paths).flatMap(([path, item]) =>
      Object.keys(item).map((method) => `${method} ${path}`),
    );
    for (const list of operations.filter((operation) =>
      /^get \/v1\/(?!mcp|approvals|credentials)[\w-]+$/.test(operation),
    ))
      await call(list);
    values.id = turn.session;
    for (const operation of ['get /v1/sessions/{id}', 'get /v1/sessions/{id}/messages', 'delete /v1/sessions/{id}'])
      await call(operation);
    await call('delete /v1/edges', { query: '?from=a&relation=r&to=b' });

    expect(faults).toEqual([]);
    // Streams, and firings, which take a due time.
    expect(
      operations.filter((operation) => !called.has(operation) && !/mcp|ag-ui|events|firings/.test(operation)),
    ).toEqual([]);
  });
});

describe('/schemas/definitions.json', async () => {
  const fits = new Ajv({ strict: false }).compile(await published('/schemas/definitions.json'));
  const examples = readdirSync('examples', { recursive: true }).filter((file) => file.endsWith('.yaml'));

  test.each(examples)('takes %s, but not with a key misspelt', (file) => {
    const documents = parseAllDocuments(readFileSync(`examples/${file}`, 'utf8')).map((document) => document.toJS());
    for (const document of [...documents, documents]) expect(fits(document) || fits.errors).toBe(true);
    for (const document of documents) expect(fits({ ...document, descripton: 'x' })).toBe(false);
  });

  test.each([
    { kind: 'agnet', name: 'a' },
    { kind: 'agent', name: 'a', properties: [] },
    { kind: 'workflow', name: 'a', steps: [{ id: 'a', sql: 'select 1', need: [] }] },
    [{ kind: 'workflow', name: 'a', steps: [{ id: 'a', rest: { url: 'x', heders: {} } }] }],
  ])('refuses %j', (document) => expect(fits(document)).toBe(false));
});
