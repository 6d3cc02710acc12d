import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { afterAll, expect, test, vi } from 'vitest';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { createApp } from '../packages/api/app.ts';
import { readAccess, writeAccess } from '../packages/api/auth/settings.ts';
import { startService } from './support/http-service.ts';
import { moveClock } from './support/runs.ts';
import { clientFor, startServer } from './support/server.ts';

const APP = 'https://app.example.com';
const [pair, strangers] = await Promise.all([generateKeyPair('RS256'), generateKeyPair('RS256')]);
const jwks = { keys: [{ ...(await exportJWK(pair.publicKey)), kid: 'one' }] };
let issuerIsUp = true;
const issuer = await startService(({ path }) => {
  if (!issuerIsUp) return { status: 500, json: {} };
  return { json: path === '/keys' ? jwks : { issuer: `${issuer.url}/`, jwks_uri: `${issuer.url}/keys` } };
});
let script = (_request): unknown => ({ text: 'Hello' });
const model = await startScriptedModel((request) => script(request));
const oidc = { issuer: `${issuer.url}/`, audience: ['ours'], tenantClaim: 'org', rolesClaim: 'cognito:groups' };
const server = await startServer({ env: writeAccess({ corsOrigins: [APP], oidc }) });
afterAll(() => Promise.all([server.close(), model.close(), issuer.close()]));

const paths = { '/pay': { post: { operationId: 'pay', responses: { 200: { description: 'Paid.' } } } } };
const openapi = { openapi: '3.0.3', info: { title: 'Bank', version: '1' }, paths };
await server.apply([
  { kind: 'model', name: 'fast', api: 'openai-chat', model: 'scripted', base_url: model.url, default: true },
  { kind: 'toolserver', name: 'bank', openapi, base_url: issuer.url },
  ...['Clerk', 'Other'].map((name) => ({ kind: 'agent', name, description: name, tools: [{ server: 'bank' }] })),
  { kind: 'workflow', name: 'Clerk', steps: [{ id: 'one', sql: 'select 1 as one' }] },
]);
const boss = await server.user('acme', 'boss', ['admin']);
const ann = await server.user('acme', 'ann');

const bearing = (key) => clientFor({ url: server.url, key });
const mint = (maker, body = {}) => maker.post('/v1/tokens', { agents: ['Clerk'], ...body });
const tokenOf = async (maker, body?) => bearing((await mint(maker, body)).body.token);
const ask = (client, agent, body = {}) => client.post(`/v1/agents/${agent}/turns`, { input: 'Hi', ...body });
const thread = (threadId, rest = {}) => ({
  threadId,
  runId: crypto.randomUUID(),
  messages: [{ id: crypto.randomUUID(), role: 'user', content: 'Hi' }],
  ...rest,
});
const chat = (agent) => ({ model: agent, messages: [{ role: 'user', content: 'Hi' }] });
const statuses = async (...replies) => (await Promise.all(replies)).map(({ status }) => status);
const listed = async (client, path, field = 'id') => (await client.get(path)).body.items.map((item) => item[field]);

async function spareKey(user, body = {}) {
  const { id, key } = (await user.post('/v1/keys', body)).body;
  return { ...bearing(key), revoke: () => user.delete(`/v1/keys/${id}`) };
}

async function everyRoute() {
  const { paths } = (await server.get('/openapi.json')).body;
  return Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).map((method) => ({
      name: `${method} ${path}`,
      send: (client) => client[method](path.replace(/{\w+}/g, crypto.randomUUID())),
    })),
  );
}

let issuedAt = Math.floor(Date.now() / 1000) - 3600;

function jwt(claims = {}, key: CryptoKey | Uint8Array = pair.privateKey, alg = 'RS256') {
  const usual = { iss: oidc.issuer, aud: 'ours', sub: 'auth0|1', org: 'acme', exp: Date.now() / 1000 + 86_400 };
  return new SignJWT({ ...usual, iat: ++issuedAt, jti: crypto.randomUUID(), ...claims })
    .setProtectedHeader({ alg, kid: 'one' })
    .sign(key);
}
const me = async (token) => bearing(await token).get('/v1/me');

test('these routes are open to a token, and no others', async () => {
  const token = await tokenOf(server);
  const open = [];
  for (const { name, send } of await everyRoute()) {
    if (!(await send(token)).text.includes('this needs a key')) open.push(name);
  }
  expect(open.sort()).toEqual([
    'delete /v1/sessions/{id}',
    'get /v1/approvals',
    'get /v1/models',
    'get /v1/models/{name}',
    'get /v1/runs',
    'get /v1/runs/{id}',
    'get /v1/runs/{id}/events',
    'get /v1/sessions',
    'get /v1/sessions/{id}',
    'get /v1/sessions/{id}/messages',
    'post /v1/agents/{name}/ag-ui',
    'post /v1/agents/{name}/turns',
    'post /v1/chat/completions',
    'post /v1/runs/{id}/approvals/{call}',
    'post /v1/runs/{id}/cancel',
  ]);
});

test("even an admin's token reaches only its own turns with its agents", async () => {
  const token = await tokenOf(boss);
  const own = (await ask(token, 'Clerk')).body;
  expect(own.output).toBe('Hello');
  for (const { run, session } of [(await ask(boss, 'Other')).body, (await ask(ann, 'Clerk')).body]) {
    const reads = [`runs/${run}`, `runs/${run}/events`, `sessions/${session}`, `sessions/${session}/messages`];
    const changes = [token.post(`/v1/runs/${run}/cancel`), token.delete(`/v1/sessions/${session}`)];
    expect(await statuses(...reads.map((path) => token.get(`/v1/${path}`)), ...changes)).toEqual(Array(6).fill(404));
  }
  expect((await token.get(`/v1/runs/${(await boss.run('Clerk')).id}`)).status).toBe(404);
  expect(await listed(token, '/v1/runs')).toEqual([own.run]);
  expect(await listed(token, '/v1/sessions')).toEqual([own.session]);
  expect(await listed(token, `/v1/sessions/${own.session}/messages`, 'text')).toEqual(['Hi', 'Hello']);
  expect((await token.get('/v1/models')).body.data).toMatchObject([{ id: 'Clerk' }]);

  await ask(boss, 'Other', { session: 'private' });
  const agUi = (agent, body) => token.post(`/v1/agents/${agent}/ag-ui`, body);
  expect(
    await statuses(
      agUi('Clerk', thread('new')),
      token.post('/v1/chat/completions', chat('Clerk')),
      ask(token, 'Other'),
      agUi('Other', thread('new')),
      token.post('/v1/chat/completions', chat('Other')),
      ask(token, 'Clerk', { session: 'private' }),
      agUi('Clerk', thread('private', { messages: [] })),
      ask(token, 'Clerk', { model: 'fast' }),
      ask(token, 'Clerk', { limit: 1000 }),
      agUi('Clerk', thread('new', { forwardedProps: { model: 'fast' } })),
    ),
  ).toEqual([200, 200, 404, 404, 404, 404, 404, 403, 403, 403]);
});

test("a token answers its agents' approvals only", async () => {
  script = ({ messages }) =>
    messages.length > 1 ? { text: 'Paid' } : { calls: [{ name: 'bank__pay', arguments: {} }] };
  const token = await tokenOf(ann);
  const [own, other] = [(await ask(token, 'Clerk')).body, (await ask(ann, 'Other')).body];
  script = () => ({ text: 'Hello' });
  expect(await listed(token, '/v1/approvals', 'run')).toEqual([own.run]);
  const deny = ({ run, approvals }) =>
    token.post(`/v1/runs/${run}/approvals/${approvals[0].call}`, { approved: false });
  expect(await statuses(deny(own), deny(other))).toEqual([200, 404]);
  expect((await token.finished(own.run)).status).toBe('succeeded');
});

test('a token is made by whoever could make its user a key, and a refusal stores nothing', async () => {
  await server.admin("select p8_core.service_user(id) from p8_core.tenants where name = 'acme'");
  await server.user('acme', 'chief', ['operator']);
  const cases = [
    [201, boss, { user: 'ann' }],
    [201, boss, { user: ann.id, ttl: '5m' }],
    [201, server, { user: 'ann', tenant: 'acme' }],
    [201, boss, { user: 'zoe', create: true }],
    [201, boss, { user: 'zoe', create: true }],
    [404, boss, { user: 'nobody' }],
    [404, ann, { user: 'boss' }],
    [404, boss, { user: 'operator', tenant: 'default' }],
    [404, boss, { user: 'typo', create: true, agents: ['Clark'] }],
    [403, ann, { user: 'friend', create: true }],
    [403, boss, { user: 'chief' }],
    [403, server, { user: 'p8.service', tenant: 'acme' }],
    [400, boss, { ttl: '2d' }],
    [400, boss, { agents: [] }],
  ];
  for (const [status, maker, body] of cases) expect([body, (await mint(maker, body)).status]).toEqual([body, status]);
  expect(await listed(boss, '/v1/users', 'name')).toEqual(['ann', 'boss', 'chief', 'p8.service', 'zoe']);
  expect(await listed(ann, '/v1/keys')).toHaveLength(1);
});

test('a remembered key costs no call of its own, and every route refuses it once it is revoked', async () => {
  const key = await spareKey(boss);
  await key.get('/v1/runs');
  const query = vi.spyOn(server.engine.database.driver, 'query');
  await key.get('/v1/runs');
  expect(query.mock.calls.filter(([sql]) => /authenticate|act_as_key/.test(sql))).toHaveLength(1);
  query.mockRestore();

  const before = await listed(boss, '/v1/runs');
  const starts = [
    (client) => client.post('/v1/workflows/Clerk/runs'),
    (client) => ask(client, 'Clerk'),
    (client) => client.post('/v1/agents/Clerk/ag-ui', thread('late')),
    (client) => client.post('/v1/chat/completions', chat('Clerk')),
  ];
  for (const { name, send } of [...(await everyRoute()), ...starts.map((send) => ({ name: String(send), send }))]) {
    const spare = await spareKey(boss);
    await spare.get('/v1/me');
    await spare.revoke();
    expect([name, (await send(spare)).status]).toEqual([name, 401]);
  }
  expect(await listed(boss, '/v1/runs')).toEqual(before);
});

test("revoking a key ends its tokens, and a token's stream that is under way", async () => {
  const maker = await spareKey(boss);
  const token = await tokenOf(maker, { user: 'ann' });
  const release = new AbortController();
  script = async () => {
    await maker.revoke();
    await new Promise((resolve) => release.signal.addEventListener('abort', resolve));
    return { text: 'Too late' };
  };
  const { text } = await token.post('/v1/agents/Clerk/ag-ui', thread('cut'));
  release.abort();
  script = () => ({ text: 'Hello' });
  expect(text).toMatch(/RUN_STARTED[^\n]*\n\ndata: {"type":"RUN_ERROR".*revoked/);
  expect((await token.get('/v1/sessions')).status).toBe(401);
});

test("an issuer that is away is a 503, and then Auth0's and Cognito's JWTs sign in", async () => {
  issuerIsUp = false;
  expect((await me(jwt())).status).toBe(503);
  issuerIsUp = true;
  issuer.requests.length = 0;
  const first = (await me(jwt({ aud: ['ours', `${issuer.url}/userinfo`], azp: 'app' }))).body;
  expect(first).toMatchObject({ tenant: 'acme', name: 'auth0|1', roles: ['member'] });
  expect((await me(jwt({ aud: undefined, token_use: 'access', client_id: 'ours' }))).body).toEqual(first);
  expect((await ask(bearing(await jwt({ token_use: 'id' })), 'Clerk')).body.output).toBe('Hello');
  expect(issuer.requests.map(({ path }) => path)).toEqual(['/.well-known/openid-configuration', '/keys']);
});

test.each([
  [401, 'another issuer', () => jwt({ iss: issuer.url })],
  [401, 'another audience', () => jwt({ aud: 'theirs', client_id: 'ours' })],
  [401, "another app's", () => jwt({ aud: undefined, token_use: 'access', client_id: 'theirs' })],
  [401, 'expired', () => jwt({ exp: 1 })],
  [401, 'no expiry', () => jwt({ exp: undefined })],
  [401, 'roles with no time of issue', () => jwt({ iat: undefined })],
  [401, 'another key', () => jwt({}, strangers.privateKey)],
  [401, 'a shared secret', () => jwt({}, new Uint8Array(32), 'HS256')],
  [401, 'unsigned', () => new UnsecuredJWT({ iss: oidc.issuer, aud: 'ours' }).encode()],
  [401, 'malformed', () => 'a.b'],
  [401, 'no tenant', () => jwt({ org: undefined })],
  [403, 'an unknown tenant', () => jwt({ org: 'nowhere' })],
  [403, "the operator's name", () => jwt({ org: 'default', sub: 'operator' })],
  [403, "a member's name", () => jwt({ sub: 'ann' })],
])('a JWT is a %i: %s', async (status, _, make) => {
  expect((await me(make())).status).toBe(status);
});

test('roles follow the newest JWT, and never reach past the tenant', async () => {
  await server.put('/v1/roles/author', { permissions: ['definitions.write'] });
  const older = await jwt({ sub: 'kim', 'cognito:groups': ['admin', 'operator', 'author', 'service', 'chess'] });
  expect((await me(older)).body.roles).toEqual(['admin']);
  const unseen = await jwt({ sub: 'kim', 'cognito:groups': ['admin'] });
  expect((await me(jwt({ sub: 'kim' }))).body.roles).toEqual(['member']);
  // The last character of a signature has bits to spare.
  const respelled = older.slice(0, -1) + String.fromCharCode(older.charCodeAt(older.length - 1) + 1);
  for (const stale of [older, unseen, respelled]) expect((await me(stale)).body.roles).toEqual(['member']);
});

test('settings may name users by a verified email, and make their tenant', async () => {
  const { issuer, audience } = oidc;
  const settings = { issuer, audience, tenant: 'fresh', createTenants: true, userClaim: 'email', roles: ['viewer'] };
  const app = createApp(server.engine, readAccess(writeAccess({ oidc: settings })));
  const signIn = async (claims) =>
    app.request('/v1/me', { headers: { authorization: `Bearer ${await jwt({ email: 'a@example.com', ...claims })}` } });
  expect((await signIn({})).status).toBe(401);
  const user = await (await signIn({ email_verified: true })).json();
  expect(user).toMatchObject({ tenant: 'fresh', name: 'a@example.com', roles: ['viewer'] });
  expect((await signIn({ email_verified: true, sub: 'next owner of the address' })).status).toBe(403);
});

test('only listed origins may read replies, errors and streams', async () => {
  const asking = { 'access-control-request-method': 'POST', 'access-control-request-headers': 'authorization' };
  for (const [origin, allowed] of [
    [APP, APP],
    [`${APP}.example.net`, null],
  ]) {
    const replies = await Promise.all([
      fetch(`${server.url}/v1/runs`, { method: 'OPTIONS', headers: { origin, ...asking } }),
      bearing('wrong').get('/v1/runs', { origin }),
      ann.get('/v1/nothing', { origin }),
      ann.post('/v1/agents/Clerk/ag-ui', thread(origin), { origin }),
    ]);
    expect(await statuses(...replies)).toEqual([204, 401, 404, 200]);
    expect(replies[0].headers.get('access-control-allow-headers')).toBe('authorization');
    for (const { headers } of replies) {
      expect(headers.get('access-control-allow-origin')).toBe(allowed);
      expect(headers.get('vary')).toContain('Origin');
    }
  }
});

test("a token ends with its maker's key, a JWT with its expiry, and both are then pruned", async () => {
  const maker = await spareKey(boss, { expires_at: new Date(Date.now() + 600_000).toISOString() });
  const clients = [maker, await tokenOf(maker, { ttl: '24h' }), await tokenOf(boss), bearing(await jwt())];
  const all = () => statuses(...clients.map((client) => client.get('/v1/sessions')));
  expect(await all()).toEqual([200, 200, 200, 200]);
  await moveClock(server, 900);
  expect(await all()).toEqual([401, 401, 200, 200]);
  await moveClock(server, 2 * 86_400);
  expect(await all()).toEqual([401, 401, 401, 401]);
  await mint(boss);
  expect(await server.admin("select kind from p8_core.api_keys where kind <> 'key'")).toEqual([{ kind: 'token' }]);
});
