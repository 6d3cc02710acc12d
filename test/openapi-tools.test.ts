import { readdirSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { createNetwork } from '../packages/outbound/network.ts';
import { environmentSecrets } from '../packages/outbound/secrets.ts';
import { callTool } from '../packages/tools/call.ts';
import { importOpenApi } from '../packages/tools/openapi/import.ts';
import { parseJson, writeJson } from '../packages/values/json.ts';
import { validatorFor } from '../packages/values/json-schema.ts';
import { startService } from './support/http-service.ts';

let served = '';
const service = await startService(({ path }) =>
  path === '/docs/openapi' ? { body: served } : { json: { ok: true } },
);
const secrets = environmentSecrets({ P8_SECRET_KEY: 'ann:pw' });
const network = createNetwork({ secrets, allowLoopback: true, allowedHosts: [] });
const outbound = network.forTenant('tenant');
beforeEach(() => {
  service.requests.length = 0;
});
afterAll(() => Promise.all([service.close(), network.close()]));

function importServed(document, definition = {}) {
  served = typeof document === 'string' ? document : writeJson(document);
  return importOpenApi({ name: 'api', openapi: `${service.url}/docs/openapi`, ...definition }, outbound);
}

/** What the service receives from the document's first tool. */
async function sent(document, args, definition = {}) {
  const { tools, base_url, skipped } = await importServed(document, definition);
  expect([skipped, new URL(base_url).origin]).toEqual([[], service.url]);
  const context = { outbound, signal: new AbortController().signal, idempotencyKey: 'once' };
  const stored = parseJson(writeJson(tools[0]));
  expect(await callTool(stored, { name: 'api', base_url, ...definition }, args, context)).toEqual({ ok: true });
  return service.requests.at(-1);
}

const api = (paths, more = {}) => ({ openapi: '3.0.3', paths, ...more });
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const taking = (schema, type = 'application/json', encoding = {}) => ({
  requestBody: { content: { [type]: { schema, encoding } } },
});
const posting = (schema, schemas = {}) => api({ '/a': { post: taking(schema) } }, { components: { schemas } });

describe('importing', () => {
  test('a schema that refers to itself imports, and each broken operation is named', async () => {
    const Node = { type: 'object', properties: { size: { type: 'integer' }, next: ref('Node') } };
    const paths = {
      '/good': { post: { operationId: 'good', ...taking(ref('Node')) } },
      '/dangling': { post: { operationId: 'dangling', ...taking(ref('Gone')) } },
      '/remote': { post: { operationId: 'remote', ...taking({ $ref: `${service.url}/other.json#/A` }) } },
      '/file': { $ref: './paths.yaml' },
    };
    const { tools, skipped } = await importServed(api(paths, { components: { schemas: { Node } } }));
    expect(tools).toMatchObject([{ name: 'api__good', operation: 'good', writes: true }]);
    expect(Object.fromEntries(skipped.map(({ operation, reason }) => [operation, reason]))).toEqual({
      dangling: '$ref #/components/schemas/Gone points to nothing',
      remote: expect.stringContaining('outside the document'),
      '/file': expect.stringContaining('outside the document'),
    });
    expect(service.requests).toHaveLength(1);
    const issues = (await validatorFor(tools[0].parameters))({ body: { next: { next: { size: 'big' } } } });
    expect(issues).toEqual([{ field: 'body.next.next.size', message: 'must be integer' }]);
  });

  test('a parent and its kinds may refer to each other', async () => {
    const kind = (sound) => ({ allOf: [ref('Pet'), { required: [sound] }] });
    const schemas = { Pet: { oneOf: [ref('Cat'), ref('Dog')] }, Cat: kind('purr'), Dog: kind('bark') };
    const document = posting({ type: 'array', items: ref('Pet') }, schemas);
    expect((await sent(document, { body: [{ bark: 1, purr: 1 }] })).body).toBe('[{"bark":1,"purr":1}]');
    await expect(sent(document, { body: [{}] })).rejects.toThrow('body.0.purr: is required');
  });

  test('shared references are not expanded, and a tool carries a bounded number', async () => {
    const level = (at) => [`L${at}`, { properties: { left: ref(`L${at + 1}`), right: ref(`L${at + 1}`) } }];
    const schemas = { ...Object.fromEntries(Array.from({ length: 5000 }, (_, at) => level(at))), L5000: {} };
    const { tools } = await importServed(posting(ref('L0'), schemas));
    expect(writeJson(tools[0].parameters).length).toBeLessThan(10_000);
    expect((await validatorFor(tools[0].parameters))({ body: { left: { right: {} } } })).toEqual([]);
  });

  test('names are valid, distinct, and the same in any order', async () => {
    const ids = [undefined, `${'x'.repeat(64)}One`, `${'x'.repeat(64)}Two`, 'pets.list', 'pets list', '一覧'];
    const paths = ids.map((operationId, at) => [`/v${at}/{id}`, { get: { operationId } }]);
    const namesOf = async (entries) =>
      (await importServed(api(Object.fromEntries(entries)))).tools.map(({ name }) => name);
    const names = await namesOf(paths);
    expect(names[0]).toBe('api__get_v0_id');
    expect(new Set(names.filter((name) => /^[a-zA-Z0-9_-]{1,64}$/.test(name))).size).toBe(ids.length);
    expect(await namesOf(paths.toReversed())).toEqual(names.toReversed());
  });

  test('YAML with a BOM and CRLF is read like JSON', async () => {
    const yaml =
      '\uFEFFopenapi: 3.0\npaths:\n  /a:\n    get:\n      parameters:\n        - {name: v, in: query, schema: {enum: [2023-05-15, no]}}\n';
    const { tools } = await importServed(yaml.replaceAll('\n', '\r\n'));
    expect(tools[0].parameters.properties).toEqual({ v: { enum: ['2023-05-15', 'no'] } });
  });

  test.each([
    ['<!doctype html>', /^openapi: .*web page/],
    ['{"paths": {}}', /^openapi: .*neither/],
    ['openapi: 3.1.0\npaths:\n\t/a: {}', /^openapi: .*line 3/],
    [api({}, { servers: [{ url: 'https://{region}.api.test' }] }), /^base_url: is needed/],
  ])('%j is refused', (document, message) => expect(importServed(document)).rejects.toThrow(message));
});

describe('the request', () => {
  const user = api({
    '/users/{id}': {
      parameters: [{ name: 'id', in: 'path', schema: {} }],
      put: { parameters: [{ name: 'id', in: 'query' }], ...taking({ properties: { id: { type: 'integer' } } }) },
    },
  });

  test('one name in the path, the query and the body is sent in each, with every digit', async () => {
    const args = parseJson('{"id": 9007199254740993, "query_id": 2, "body": {"id": 9007199254740995}}');
    expect(await sent(user, args)).toMatchObject({
      method: 'PUT',
      path: '/users/9007199254740993?id=2',
      body: '{"id":9007199254740995}',
      headers: { 'content-type': 'application/json', 'idempotency-key': 'once' },
    });
  });

  test('a path argument is one segment', async () => {
    expect((await sent(user, { id: '../../admin?x#y' })).path).toBe('/users/..%2F..%2Fadmin%3Fx%23y');
  });

  test.each([
    [{ id: '..' }, 'cannot be a segment'],
    [{ id: '.' }, 'cannot be a segment'],
    [{ id: '' }, 'id cannot be empty'],
    [{}, 'id: is required'],
    [{ id: 1, extra: 1 }, 'extra: is not allowed'],
  ])('%j is not sent', async (args, message) => {
    await expect(sent(user, args)).rejects.toThrow(message);
    expect(service.requests.map(({ method }) => method)).toEqual(['GET']);
  });

  test("OpenAPI 3.0's own keywords hold", async () => {
    const properties = {
      id: { type: 'integer', readOnly: true },
      size: { type: 'string', enum: ['S'], nullable: true, pattern: '\\A\\p{Alnum}' },
      price: { type: 'number', minimum: 0, exclusiveMinimum: true, multipleOf: 0.01 },
    };
    const document = posting({ type: 'object', properties, required: ['id', 'size'] });
    expect((await sent(document, { body: { size: null, price: 19.99 } })).body).toBe('{"size":null,"price":19.99}');
    await expect(sent(document, { body: { size: 'M', price: 0 } })).rejects.toThrow(
      /body.size: .*body.price: must be > 0/,
    );
  });

  const [list, object] = [['a,b', 'c'], { r: 1, g: 2 }];
  test.each([
    [{ in: 'query' }, list, '/x?v=a%2Cb&v=c'],
    [{ in: 'query' }, object, '/x?r=1&g=2'],
    [{ in: 'query' }, null, '/x'],
    [{ in: 'query', explode: false }, list, '/x?v=a%2Cb,c'],
    [{ in: 'query', explode: false }, object, '/x?v=r,1,g,2'],
    [{ in: 'query', style: 'spaceDelimited' }, list, '/x?v=a%2Cb%20c'],
    [{ in: 'query', style: 'pipeDelimited' }, list, '/x?v=a%2Cb%7Cc'],
    [{ in: 'query', style: 'deepObject' }, { r: 1, n: { g: 2 } }, '/x?v%5Br%5D=1&v%5Bn%5D%5Bg%5D=2'],
    [{ in: 'query', content: { 'application/json': {} } }, [1], '/x?v=%5B1%5D'],
    [{ in: 'path' }, list, '/x/a%2Cb,c'],
    [{ in: 'path', explode: true }, object, '/x/r=1,g=2'],
    [{ in: 'path', style: 'label', explode: true }, list, '/x/.a%2Cb.c'],
    [{ in: 'path', style: 'matrix', explode: true }, list, '/x/;v=a%2Cb;v=c'],
  ])('%j writes %j as %s', async (parameter, v, expected) => {
    const path = parameter.in === 'path' ? '/x/{v}' : '/x';
    const document = api({ [path]: { get: { parameters: [{ name: 'v', ...parameter }] } } });
    expect((await sent(document, { v })).path).toBe(expected);
  });

  test('a form, a multipart and a text body go as declared', async () => {
    const post = (body, ...media) => sent(api({ '/a': { post: taking(...media) } }), { body });
    const form = await post({ q: 'a&b', meta: { k: 1 } }, {}, 'application/x-www-form-urlencoded', {
      meta: { style: 'deepObject' },
    });
    expect([form.headers['content-type'], form.body]).toEqual([
      'application/x-www-form-urlencoded',
      'q=a%26b&meta%5Bk%5D=1',
    ]);

    const upload = { properties: { file: { type: 'string', format: 'binary' } } };
    const { body, headers } = await post({ file: 'a,b', tags: ['x', 'y'] }, upload, 'multipart/form-data');
    const parts = await new Response(body, { headers }).formData();
    expect([await parts.get('file').text(), parts.getAll('tags')]).toEqual(['a,b', ['x', 'y']]);

    expect((await post('<a/>', { type: 'object' }, 'application/xml')).body).toBe('<a/>');
  });

  test("a relative server is resolved against the document's address", async () => {
    const servers = [{ url: '/api/{version}/', variables: { version: { default: 'v2' } } }];
    const document = api({ '/pets': { get: {} } }, { servers });
    expect((await sent(document, {})).path).toBe('/api/v2/pets');
    expect((await sent(document, {}, { base_url: `${service.url}/own/` })).path).toBe('/own/pets');
  });

  test('Swagger 2.0 keeps its base path, collection formats, bodies and security', async () => {
    const swagger = (...parameters) => ({
      swagger: '2.0',
      basePath: '/v2',
      produces: ['application/xml', 'application/json'],
      securityDefinitions: { key: { type: 'apiKey', in: 'header', name: 'X-Key' } },
      definitions: { Pet: { required: ['name'] } },
      paths: { '/pets': { post: { parameters } } },
    });
    const tags = { name: 'tags', in: 'query', type: 'array' };
    const withBody = swagger(tags, { name: 'pet', in: 'body', schema: { $ref: '#/definitions/Pet' } });
    expect(await sent(withBody, { tags: [1, 2], body: { name: 'Rex' } }, { credential_ref: 'KEY' })).toMatchObject({
      path: '/v2/pets?tags=1,2',
      body: '{"name":"Rex"}',
      headers: { 'x-key': 'ann:pw', accept: 'application/json' },
    });
    await expect(sent(withBody, { body: {} })).rejects.toThrow('body.name: is required');
    const withForm = swagger({ ...tags, in: 'formData', collectionFormat: 'multi', required: true });
    expect((await sent(withForm, { body: { tags: [1, 2] } })).body).toBe('tags=1&tags=2');
  });
});

describe('the credential', () => {
  const secured = (scheme, operation = {}, more = {}) =>
    api(
      { '/a': { get: operation } },
      { security: [{ scheme: [] }], components: { securitySchemes: { scheme } }, ...more },
    );
  const bearer = { type: 'http', scheme: 'Bearer' };
  const credential = { credential_ref: 'KEY' };

  test.each([
    [bearer, { headers: { authorization: 'Bearer ann:pw' } }],
    [{ type: 'oauth2' }, { headers: { authorization: 'Bearer ann:pw' } }],
    [{ type: 'http', scheme: 'basic' }, { headers: { authorization: `Basic ${btoa('ann:pw')}` } }],
    [{ type: 'apiKey', in: 'query', name: 'key' }, { path: '/a?key=ann%3Apw' }],
    [{ type: 'apiKey', in: 'cookie', name: 'sid' }, { headers: { cookie: 'sid=ann:pw; lang=ga' } }],
  ])('is placed by %j', async (scheme, expected) => {
    const repeated = scheme.in ? [{ name: scheme.name, in: scheme.in, required: true }] : [];
    const document = secured(scheme, { parameters: [{ name: 'lang', in: 'cookie' }, ...repeated] });
    expect(await sent(document, { lang: 'ga' }, credential)).toMatchObject(expected);
  });

  test('is not sent to a public operation', async () => {
    expect((await sent(secured(bearer, { security: [] }), {}, credential)).headers).not.toHaveProperty('authorization');
  });

  test('does not follow a document to another origin', async () => {
    const servers = [{ url: 'https://elsewhere.test' }];
    await expect(importServed(secured(bearer, {}, { servers }), credential)).rejects.toThrow(/^base_url: .*elsewhere/);
    expect(await importServed(secured(bearer, { servers }), credential)).toMatchObject({
      tools: [],
      skipped: [{ operation: 'get_a', reason: expect.stringContaining('not where the credential may go') }],
    });
  });
});

describe('@readme/oas-examples', () => {
  const folder = new URL('../node_modules/@readme/oas-examples/', import.meta.url);
  const files = readdirSync(folder, { recursive: true }).filter((file) => /^\d\.\d.*\.(json|yaml)$/.test(file));
  const metaSchema = new Ajv2020();

  test('every document imports, with schemas that are JSON Schema 2020-12', async () => {
    const leftOut = new Set();
    const schemas = new Map();
    for (const file of files) {
      const text = readFileSync(new URL(file, folder), 'utf8');
      const { tools, skipped } = await importServed(text);
      const { paths = {}, webhooks = {} } = file.endsWith('.json') ? JSON.parse(text) : parse(text);
      const methods = Object.values(paths)
        .flatMap(Object.keys)
        .filter((key) => /^(get|put|post|delete|options|head|patch|trace)$/.test(key));
      expect(tools.length + skipped.length, file).toBeGreaterThanOrEqual(methods.length + Object.keys(webhooks).length);
      expect(new Set(tools.map(({ name }) => name)).size, file).toBe(tools.length);
      for (const { operation, reason } of skipped) leftOut.add(`${operation}: ${reason}`);
      for (const { parameters } of tools) schemas.set(writeJson(parameters), file);
    }
    for (const [text, file] of schemas) {
      expect(metaSchema.validateSchema(JSON.parse(text)), `${file}: ${metaSchema.errorsText()}`).toBe(true);
      expect((await validatorFor(parseJson(text)))('no object'), file).toEqual([{ message: 'must be object' }]);
    }
    expect([...leftOut].sort()).toMatchInlineSnapshot(`
      [
        "newBooking: it is a webhook, which the service sends rather than answers",
        "newPet: it is a webhook, which the service sends rather than answers",
      ]
    `);
  });
});
