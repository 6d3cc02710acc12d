import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { createApp } from '../packages/api/app.ts';
import { loadRoutes } from '../packages/api/routes/index.ts';
import { LIMITS } from '../packages/values/limits.ts';
import { clientFor, startServer } from './support/server.ts';

const NOBODY = '00000000-0000-4000-8000-000000000000';
const ECHO = '/v1/workflows/echo/runs?wait=30';

let server;
let admin;
let member;
let stranger;

const withKey = (key) => clientFor({ url: server.url, key });

function expectProblem(reply, status, detail) {
  expect(reply.body).toMatchObject({ status, title: expect.any(String), detail: expect.stringMatching(detail) });
  expect(reply.status).toBe(status);
  expect(reply.headers.get('content-type')).toBe('application/problem+json');
}

beforeAll(async () => {
  server = await startServer();
  await server.apply(`
kind: workflow
name: echo
input: {type: object, required: [value]}
steps: [{id: one, sql: select 1 as one}]
output: {value: '{{run.value}}'}
---
kind: workflow
name: gated
steps: [{id: gate, signal: true}]
output: '{{steps.gate.result}}'
---
kind: workflow
name: divide
steps: [{id: quotient, sql: select 1 / 0}]
`);
  admin = await server.user('acme', 'ada', ['admin']);
  member = await server.user('acme', 'max');
  stranger = await server.user('globex', 'gus', ['admin']);
});
afterAll(() => server.close());

const routes = await loadRoutes();

describe('every route', () => {
  test('is loaded by a request for its own path', async () => {
    for (const route of routes) expect(await loadRoutes(route.path)).toContain(route);
  });

  test('asks for a key before it looks at anything else', async () => {
    for (const { method, path, errorReply } of [...routes, { method: 'post', path: '/v1/nothing' }]) {
      const reply = await withKey('p8_wrong')[method](path.replace(/{\w+}/g, 'x'), method === 'post' ? '{' : undefined);
      if (errorReply) expect([reply.status, reply.body.error.code]).toEqual([401, 'invalid_api_key']);
      else expectProblem(reply, 401, /unknown/);
    }
    const bare = await fetch(`${server.url}/v1/me`);
    expect([bare.status, bare.headers.get('www-authenticate')]).toEqual([401, 'Bearer']);
  });

  test('is in /openapi.json, which like /health needs no key', async () => {
    expect(await (await fetch(`${server.url}/health`)).json()).toEqual({ status: 'ok' });
    const { paths } = await (await fetch(`${server.url}/openapi.json`)).json();
    for (const { method, path, summary } of routes) expect(paths[path][method].summary).toBe(summary);
    expect(paths['/v1/users'].post.requestBody.content['application/json'].schema.required).toEqual(['name']);
  });

  test.each(['/nothing', '/v1/nothing', '/v1/runs/12', '/v1/runs/%00', '/v1/runs/%E0%A4', `/v1/runs/${NOBODY}`])(
    '%s is a 404',
    async (path) => expectProblem(await server.get(path), 404, /./),
  );

  test('keeps the cause of a failure for the log', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    await server.admin('alter function p8_core.list_roles rename to misplaced');
    await server.admin(
      `create function p8_core.list_roles() returns json language plpgsql as $$ begin raise 'list_roles broke'; end $$`,
    );
    await server.admin('grant execute on function p8_core.list_roles to p8_api');
    const reply = await server.get('/v1/roles');
    await server.admin('drop function p8_core.list_roles');
    await server.admin('alter function p8_core.misplaced rename to list_roles');
    const logged = JSON.parse(log.mock.calls[0][0]);
    log.mockRestore();

    expectProblem(reply, 500, logged.reference);
    expect(reply.text).not.toContain('list_roles');
    expect(logged.error).toContain('list_roles');
  });
});

describe('a body', () => {
  test.each([
    ['a long number', '{"input":{"value":9007199254740993}}', '9007199254740993'],
    ['a BOM and CRLF', '\uFEFF{\r\n"input":{"value":"é"}}\r\n', '"é"'],
    ['U+0000 and half an emoji', '{"input":{"value":"a\\u0000\\ud83d"}}', '"a\uFFFD\uFFFD"'],
    ['a key named __proto__', '{"input":{"value":{"__proto__":1}}}', '{"__proto__":1}'],
  ])('may hold %s, whatever its content type', async (_, body, value) => {
    const reply = await member.post(ECHO, body, { 'content-type': 'application/x-www-form-urlencoded' });
    expect(reply.text).toContain(`"output":{"value":${value}}`);
  });

  test.each([
    ['broken JSON', '{\n"input": {,}}', /^line 2: the body is not valid JSON/],
    ['Latin-1', Buffer.from('{"input":{"value":"é"}}', 'latin1'), /not valid UTF-8/],
    ['deep nesting', '['.repeat(100_000), /limit of 64/],
    ['an unknown field', { inputs: {} }, /^inputs: is not known here; use input$/],
    ['an input that is no object', { input: [] }, /^input: must be a JSON object/],
    ["an input that breaks the workflow's schema", { input: {} }, /value: is required/],
  ])('with %s is refused, and starts nothing', async (_, body, detail) => {
    expectProblem(await stranger.post(ECHO, body), 400, detail);
    expect((await stranger.get('/v1/runs')).body.items).toEqual([]);
  });

  test('names each field at fault', async () => {
    const { body } = await server.post('/v1/users', { roles: ['member', 7], colour: 'red' });
    expect(body.issues.map(({ field }) => field)).toEqual(['name', 'roles.1', 'colour']);
  });

  test.each([
    ['declared', { 'content-length': LIMITS.requestBytes + 1 }, 1],
    ['chunked', {}, LIMITS.requestBytes + 1],
  ])('over the limit and %s is refused before it ends', async (_, headers, bytes) => {
    const sending = request(server.url + ECHO, {
      method: 'POST',
      headers: { authorization: `Bearer ${member.key}`, ...headers },
    });
    sending.write(Buffer.alloc(bytes, ' '));
    const [response] = await once(sending, 'response');
    sending.destroy();
    expect(response.statusCode).toBe(413);
  });

  test('that is cut off is no failure of the server', async () => {
    const body = new ReadableStream({ pull: (controller) => controller.error(new Error('aborted')) });
    const headers = { authorization: `Bearer ${member.key}` };
    const reply = await createApp(server.engine).fetch(
      new Request(server.url + ECHO, { method: 'POST', headers, body, duplex: 'half' }),
    );
    expect(await reply.json()).toMatchObject({ status: 400, detail: 'the body was cut off' });
  });

  test('of exactly the limit is read', async () => {
    expect((await member.post(ECHO, '{"input":{"value":1}}'.padEnd(LIMITS.requestBytes))).status).toBe(201);
  });
});

describe('runs', () => {
  test("an idempotency key starts one run, and is each user's own", async () => {
    const start = (client) => client.post(ECHO, { input: { value: 1 } }, { 'idempotency-key': 'once' });
    const replies = await Promise.all([start(member), start(member), start(member)]);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
    expect(new Set(replies.map(({ body }) => body.id)).size).toBe(1);
    expect((await start(admin)).body.id).not.toBe(replies[0].body.id);
  });

  test('are listed newest first, in pages, and by filter', async () => {
    const user = await server.user('acme', 'lister');
    const ids = [];
    for (const value of [1, 2, 3]) ids.unshift((await user.run('echo', { value })).id);
    const failed = await user.run('divide');

    const first = (await user.get('/v1/runs?workflow=echo&limit=2')).body;
    const second = (await user.get(`/v1/runs?workflow=echo&limit=2&after=${first.next}`)).body;
    expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(ids);
    expect(second.next).toBeNull();
    expect((await user.get('/v1/runs?status=failed')).body.items).toMatchObject([{ id: failed.id }]);
  });

  test.each(['limit=0', 'limit=many', 'status=done', 'staus=failed', 'after=12'])(
    '?%s is refused by name',
    async (query) => expectProblem(await member.get(`/v1/runs?${query}`), 400, `^${query.split('=')[0]}: `),
  );

  test('a wait that runs out gives the run as it stands, and a signal ends it', async () => {
    const { body } = await member.post('/v1/workflows/gated/runs?wait=0.1');
    expect(body.status).toBe('waiting');
    expect((await member.post(`/v1/runs/${body.id}/signals/gate`, '"yes"')).status).toBe(200);
    expect(await member.finished(body.id)).toMatchObject({ status: 'succeeded', output: 'yes' });
  });

  test('are cancelled and retried', async () => {
    const waiting = await member.start('gated');
    expect((await member.post(`/v1/runs/${waiting.id}/cancel`)).body.status).toBe('cancelled');
    const failed = await member.run('divide');
    const retried = await member.post(`/v1/runs/${failed.id}/retry?wait=30`);
    expect(retried.body).toMatchObject({ id: failed.id, status: 'failed', error: expect.stringContaining('by zero') });
  });

  test("another tenant's are not there, for an operator either", async () => {
    const { id } = await member.start('gated');
    for (const outsider of [stranger, server]) {
      expect((await outsider.get(`/v1/runs/${id}`)).status).toBe(404);
      for (const action of ['cancel', 'retry', 'signals/gate']) {
        expect((await outsider.post(`/v1/runs/${id}/${action}`)).status).toBe(404);
      }
    }
    expect((await admin.get(`/v1/runs/${id}`)).body.status).toBe('waiting');
  });
});

describe('users and roles', () => {
  test("an admin adds users to their own tenant, and lists only that tenant's", async () => {
    const added = await stranger.post('/v1/users', { name: 'max' });
    expect(added.status).toBe(201);
    const me = (await withKey(added.body.key).get('/v1/me')).body;
    expect(me).toMatchObject({ id: added.body.id, tenant: 'globex', roles: ['member'] });

    const first = (await stranger.get('/v1/users?limit=1')).body;
    const rest = (await stranger.get(`/v1/users?after=${first.next}`)).body;
    expect([...first.items, ...rest.items].map(({ name }) => name)).toEqual(['gus', 'max']);
    expect((await server.get('/v1/users?tenant=globex')).body.items).toHaveLength(2);
    expectProblem(await stranger.get('/v1/users?tenant=acme'), 404, /no tenant/);
    expectProblem(await member.get('/v1/users'), 403, /tenant.manage/);
  });

  test.each([
    ['member', { name: 'new' }, 403, /tenant.manage/],
    ['admin', { name: 'new', tenant: 'globex' }, 403, /only to your own tenant/],
    ['admin', { name: 'new', tenant: 'unheard-of' }, 403, /only to your own tenant/],
    ['admin', { name: 'new', roles: ['operator'] }, 403, /which you lack/],
    ['admin', { name: 'max' }, 409, /already has a user "max"/],
    ['server', { name: 'new', tenant: 'unheard-of', roles: ['boss'] }, 400, /no role "boss"; use admin, .*member/],
    ['server', { name: ' ' }, 400, /^name: must not be empty/],
  ])('%s adding %j is a %i', async (who, body, status, detail) => {
    expectProblem(await { member, admin, server }[who].post('/v1/users', body), status, detail);
    const stored = `select name from p8_core.users where name = 'new' union select name from p8_core.tenants where name = 'unheard-of'`;
    expect(await server.admin(stored)).toEqual([]);
  });

  test('an operator adds a role, and a change to it reaches its users at once', async () => {
    expect((await server.put('/v1/roles/auditor', { permissions: ['data.read'] })).status).toBe(200);
    const auditor = await admin.user('acme', 'aud', ['auditor']);
    await server.put('/v1/roles/auditor', { permissions: ['data.read', 'tenant.read'] });
    expect((await auditor.get('/v1/me')).body.permissions).toEqual(['data.read', 'tenant.read']);
    expect((await member.get('/v1/roles')).body.items).toContainEqual(expect.objectContaining({ name: 'auditor' }));

    expectProblem(await admin.put('/v1/roles/auditor', { permissions: [] }), 403, /deployment.manage/);
    expectProblem(await server.put('/v1/roles/member', { permissions: [] }), 409, /built in/);
    expectProblem(await server.put('/v1/roles/odd', { permissions: ['fly'] }), 400, /one of data.read, /);
  });
});

describe('keys', () => {
  test('a key is shown once, stored hashed, and stops at its revocation', async () => {
    const made = (await member.post('/v1/keys', { name: 'laptop' })).body;
    expect((await withKey(made.key).get('/v1/me')).body.id).toBe(member.id);
    const listed = await member.get('/v1/keys');
    expect(listed.body.items).toMatchObject([{ name: null }, { id: made.id, name: 'laptop' }]);
    expect(listed.text + JSON.stringify(await server.admin('select * from p8_core.api_keys'))).not.toContain(made.key);

    expect((await member.delete(`/v1/keys/${made.id}`)).status).toBe(204);
    expect((await withKey(made.key).get('/v1/me')).status).toBe(401);
    expect((await member.get('/v1/keys')).body.items).toHaveLength(1);
  });

  test('a key expires, and cannot make one that outlives it', async () => {
    expectProblem(await admin.post('/v1/keys', { expires_at: '2020-01-01T00:00:00Z' }), 400, /^expires_at: .*future/);
    const made = (await admin.post('/v1/keys', { expires_at: '2999-01-01T00:00:00+01:00' })).body;
    const child = (await withKey(made.key).post('/v1/keys')).body;
    expect(new Date(child.expires_at).toISOString()).toBe('2998-12-31T23:00:00.000Z');

    await server.admin(`update p8_core.api_keys set expires_at = now() - interval '1s' where id = $1`, [made.id]);
    expect((await withKey(made.key).get('/v1/me')).status).toBe(401);
  });

  test("only an admin or an operator reaches another user's keys", async () => {
    const colleague = await admin.user('acme', 'cleo');
    const made = (await admin.post('/v1/keys', { user: colleague.id })).body;
    for (const outsider of [member, stranger]) {
      expect((await outsider.post('/v1/keys', { user: colleague.id })).status).toBe(404);
      expect((await outsider.get(`/v1/keys?user=${colleague.id}`)).status).toBe(404);
      expect((await outsider.delete(`/v1/keys/${made.id}`)).status).toBe(404);
    }
    expect((await withKey(made.key).get('/v1/me')).body.name).toBe('cleo');
    expect((await server.delete(`/v1/keys/${made.id}`)).status).toBe(204);
  });

  test("an admin cannot make or revoke the keys of their tenant's operator", async () => {
    const operator = await server.user('acme', 'olive', ['operator']);
    const [key] = (await operator.get('/v1/keys')).body.items;
    expectProblem(await admin.post('/v1/keys', { user: operator.id }), 403, /which you lack/);
    expectProblem(await admin.delete(`/v1/keys/${key.id}`), 403, /which you lack/);
  });
});
