import { Readable } from 'node:stream';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { parseJson, writeJson } from '../packages/values/json.ts';
import { type ServiceHandler, startService } from './support/http-service.ts';
import { startServer } from './support/server.ts';

const SECRET = 'made-up-crm-token';
let answer: ServiceHandler;
const service = await startService((request) => answer(request));
const other = await startService(() => ({ json: 'other' }));
const server = await startServer({ env: { P8_SECRET_CRM: SECRET } });

beforeEach(() => {
  answer = () => ({ json: { ok: true } });
  service.requests.length = 0;
});
afterAll(() => Promise.all([server, service, other].map((part) => part.close())));

let workflows = 0;
async function runSteps(steps, input = {}, output = undefined, caller = server) {
  const name = `flow${workflows++}`;
  await server.apply({ kind: 'workflow', name, steps, output });
  return caller.run(name, input);
}
const retry = { attempts: 3, backoff: '1ms' };
const call = async (rest, input = {}, more = {}) =>
  (await runSteps([{ id: 'call', rest, retry, ...more }], input)).steps[0];
const failedOnce = (error) => ({ status: 'failed', attempts: 1, error: expect.stringContaining(error) });

describe('the request', () => {
  test('values are encoded, nulls are left out and arrays repeat', async () => {
    const url = `${service.url}/a/{{run.text}}?none={{run.none ?? null}}&id={{run.ids}}&q={{run.text}}`;
    const query = { tag: '{{run.ids}}', cursor: '{{run.none ?? null}}' };
    await call({ url, query }, { text: '../é?&#', ids: [1, 2] });
    const text = '..%2F%C3%A9%3F%26%23';
    expect(service.requests[0].path).toBe(`/a/${text}?id=1&id=2&q=${text}&tag=1&tag=2`);
  });

  test.each([
    ['..', 'cannot be a segment'],
    ['.', 'cannot be a segment'],
    ['', 'an empty value'],
  ])('the path value %j is refused', async (id, error) => {
    expect(await call({ url: `${service.url}/orders/{{run.id}}`, method: 'DELETE' }, { id })).toMatchObject(
      failedOnce(error),
    );
    expect(service.requests).toEqual([]);
  });

  test('a header value cannot add a header', async () => {
    const step = await call({ url: service.url, headers: { 'X-Note': '{{run.note}}' } }, { note: 'a\r\nX-Admin: 1' });
    expect(step).toMatchObject(failedOnce('header x-note holds a line break'));
    expect(service.requests).toEqual([]);
  });

  test.each([
    [undefined, 'text', '"text"'],
    ['application/xml', '<a>"é"</a>', '<a>"é"</a>'],
    ['application/x-www-form-urlencoded', { q: 'a&b', n: [1, 2], none: null }, 'q=a%26b&n=1&n=2'],
  ])('a body of type %s', async (type, body, sent) => {
    await call({ url: service.url, method: 'POST', headers: type && { 'Content-Type': type }, body });
    expect(service.requests).toMatchObject([{ body: sent, headers: { 'content-type': type ?? 'application/json' } }]);
  });

  test('a next link is followed as it is, within the origins', async () => {
    const follow = (next) => call({ url: '{{run.next}}', credential_ref: 'CRM' }, { next }, { origins: [service.url] });
    await follow(`${service.url}/orders?after=a%2Fb&size=2`);
    expect(service.requests).toMatchObject([{ path: '/orders?after=a%2Fb&size=2' }]);
    for (const next of [other.url, `${service.url}@${new URL(other.url).host}/`]) {
      expect(await follow(next)).toMatchObject(failedOnce("not among the step's origins"));
    }
    expect(other.requests).toEqual([]);
  });

  test('a host from a template must be among the origins', async () => {
    const to = ({ url }) =>
      call({ url: 'http://{{run.host}}/a' }, { host: new URL(url).host }, { origins: [service.url] });
    expect([(await to(service)).status, (await to(other)).status]).toEqual(['succeeded', 'failed']);
    expect(other.requests).toEqual([]);
  });

  test('the credential is sent, and its echo is stored nowhere', async () => {
    answer = ({ headers }) => ({ status: headers.authorization ? 200 : 401, json: headers });
    const run = await runSteps([
      { id: 'bearer', rest: { url: service.url, credential_ref: 'CRM' } },
      { id: 'own', needs: ['bearer'], rest: { url: service.url, credential_ref: 'CRM', credential_header: 'X-Key' } },
    ]);
    expect(service.requests).toMatchObject([
      { headers: { authorization: `Bearer ${SECRET}` } },
      { headers: { 'x-key': SECRET } },
    ]);
    expect(run.steps).toMatchObject([{ result: { authorization: 'Bearer [redacted]' } }, failedOnce('HTTP 401')]);
    expect(writeJson(run)).not.toContain(SECRET);
  });
});

describe('the reply', () => {
  const json = { 'content-type': 'application/json' };

  test.each([
    [{ status: 204 }, null],
    [{ body: '42' }, '42'],
    [{ body: '[INFO] up' }, '[INFO] up'],
    [{ body: '{"a": 1}' }, { a: 1 }],
    [{ body: '\uFEFF42', headers: { 'content-type': 'application/vnd.api+json' } }, 42],
    [{ body: 'a\0b' }, 'a\uFFFDb'],
    [
      { body: String.raw`{"k\u0000": "\ud83d", "spelt": "\\u0000"}`, headers: json },
      { 'k\uFFFD': '\uFFFD', spelt: '\\u0000' },
    ],
  ])('%j gives %j', async (reply, result) => {
    answer = () => reply;
    const step = await call(service.url);
    expect([step.status, step.result]).toEqual(['succeeded', result]);
  });

  test.each([
    [{ status: 404, body: 'no\0such order' }, 'HTTP 404: no such order'],
    [{ body: '{"a": \0', headers: json }, 'not valid JSON'],
    [{ body: '['.repeat(65) + ']'.repeat(65), headers: json }, 'limit of 64'],
  ])('%j fails at once', async (reply, error) => {
    answer = () => reply;
    expect(await call(service.url)).toMatchObject(failedOnce(error));
  });

  test('9007199254740993 keeps its digits, from the input to a reply and on to the next call', async () => {
    answer = ({ body }) => ({ body, headers: json });
    const post = (id) => ({ url: `${service.url}/${id}`, method: 'POST', query: { id }, body: { id } });
    const steps = [
      { id: 'one', rest: post('{{run.id}}') },
      { id: 'two', needs: ['one'], rest: post('{{steps.one.result.id}}') },
    ];
    const body = '{"id":9007199254740993}';
    const run = await runSteps(steps, parseJson(body));
    expect(service.requests).toMatchObject(Array(2).fill({ path: '/9007199254740993?id=9007199254740993', body }));
    expect(writeJson(run.steps[1].result)).toBe(body);
  });

  test('one over the size limit fails the step, and is not read to its end', async () => {
    const body = Readable.from(Array(200).fill(Buffer.alloc(1024 * 1024, 'a')));
    answer = () => ({ body });
    expect(await call(service.url)).toMatchObject(failedOnce('limit of 1 MB'));
    expect(body.readableEnded).toBe(false);
  });

  test('later steps see the status and headers, but no cookie', async () => {
    answer = () => ({ status: 201, headers: { Location: '/orders/7', 'Set-Cookie': 'sid=1' } });
    const { output } = await runSteps([{ id: 'call', rest: service.url }], {}, '{{steps.call.response}}');
    expect(output).toMatchObject({ status: 201, headers: { location: '/orders/7' } });
    expect(output.headers).not.toHaveProperty('set-cookie');
  });
});

describe('retries', () => {
  const keys = () => new Set(service.requests.map(({ headers }) => headers['idempotency-key']).filter(Boolean));

  test('every attempt has one idempotency key, and another run has another', async () => {
    const answers = [{ status: 503 }, 'reset', 'hang'];
    answer = () => answers.shift() ?? { json: 'done' };
    const step = await call(service.url, {}, { retry: { ...retry, attempts: 6 }, timeout: '1s' });
    expect(step).toMatchObject({ status: 'succeeded', attempts: 4, result: 'done' });
    expect(keys().size).toBe(1);
    await call(service.url);
    expect(keys().size).toBe(2);
  });

  test('Retry-After outweighs a shorter backoff', async () => {
    const arrivals = [];
    answer = () => (arrivals.push(Date.now()) === 1 ? { status: 429, headers: { 'retry-after': '1' } } : {});
    expect(await call(service.url)).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect(arrivals[1] - arrivals[0]).toBeGreaterThanOrEqual(990);
  });
});

describe('a tool step', () => {
  const refund = { operationId: 'refund', parameters: [{ name: 'id', in: 'path', schema: { type: 'integer' } }] };
  const openapi = { openapi: '3.1.0', servers: [{ url: '/v2' }], paths: { '/orders/{id}/refund': { post: refund } } };
  const steps = [{ id: 'call', tool: 'refund', input: { id: '{{run.id}}' }, retry }];

  async function applyShop(more = {}) {
    answer = () => ({ json: openapi });
    await server.apply({
      kind: 'toolserver',
      name: 'shop',
      openapi: `${service.url}/openapi.json`,
      credential_ref: 'CRM',
      ...more,
    });
    service.requests.length = 0;
    answer = () => ({ body: String.raw`{"id": 9007199254740993, "note": "\u0000\ud83d"}` });
  }

  test('calls the operation with the credential and an idempotency key', async () => {
    await applyShop();
    const run = await runSteps(steps, parseJson('{"id": 9007199254740993}'));
    expect(run.steps[0].result).toEqual(parseJson('{"id": 9007199254740993, "note": "\uFFFD\uFFFD"}'));
    const headers = { authorization: `Bearer ${SECRET}`, 'idempotency-key': expect.any(String) };
    expect(service.requests).toMatchObject([{ method: 'POST', path: '/v2/orders/9007199254740993/refund', headers }]);
  });

  test('sends nothing when its arguments do not fit', async () => {
    await applyShop();
    expect((await runSteps(steps, { id: 'seven' })).steps[0]).toMatchObject(failedOnce('id: must be integer'));
    expect(service.requests).toEqual([]);
  });

  test("needs one of the tool server's roles in the run's owner", async () => {
    await applyShop({ roles: ['admin'] });
    const [member, admin] = [await server.user('acme', 'mia'), await server.user('acme', 'ann', ['admin'])];
    expect((await runSteps(steps, { id: 7 }, undefined, member)).steps[0]).toMatchObject(
      failedOnce('no tool shop__refund'),
    );
    expect(service.requests).toEqual([]);
    expect((await runSteps(steps, { id: 7 }, undefined, admin)).status).toBe('succeeded');
  });
});
