import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { openEngine } from '../functions/resources/engine.ts';
import { startLocalServer } from '../packages/cli/local-server.ts';
import { describeOnPostgres, testDatabase } from './support/database.ts';
import { startService } from './support/http-service.ts';
import { startSecretsManager } from './support/lambdas.ts';
import { linkedLogin } from './support/logins.ts';
import { cleanUp, scratchFolder } from './support/process.ts';
import { clientFor, startServer } from './support/server.ts';

const [KEY, NEXT_KEY] = ['made-up-key-1', 'made-up-key-2'].map((text) => text.repeat(3));
const VALUE = 'hush/acme+1';

const crm = await startService(({ path, headers }) => ({
  status: path === '/refuse' ? 401 : 200,
  json: { echo: headers.authorization },
}));
const model = await startScriptedModel(({ messages }) =>
  messages.at(-1).role === 'tool' ? { text: 'Done.' } : { calls: [{ name: 'crm__whoAmI', arguments: {} }] },
);
const origins = [crm.url, new URL(model.url).origin];
const credential_ref = 'tenant:CRM';
const workflow = (name, step) => ({ kind: 'workflow', name, steps: [{ id: 'only', ...step }] });
const CALL = workflow('call', { rest: { url: `${crm.url}/{{run.path ?? 'me'}}`, credential_ref } });

const put = (client, body = {}, name = 'CRM') =>
  client.put(`/v1/credentials/${name}`, { value: VALUE, origins, ...body });
const sent = () => crm.requests.map(({ headers }) => headers.authorization);

beforeEach(() => {
  crm.requests.length = 0;
});
afterAll(() => Promise.all([crm.close(), model.close(), cleanUp()]));

describe("a tenant's credential", () => {
  let server;
  let acme;
  let ann;
  let globex;

  beforeAll(async () => {
    server = await startServer({ env: { P8_ENCRYPTION_KEY: KEY, P8_SECRET_CRM: 'of-the-deployment' } });
    const paths = { '/me': { get: { operationId: 'whoAmI', responses: { 200: { description: 'You.' } } } } };
    const openapi = { openapi: '3.0.3', info: { title: 'CRM', version: '1' }, paths };
    await server.apply([
      CALL,
      { kind: 'toolserver', name: 'crm', openapi, base_url: crm.url, credential_ref },
      { kind: 'model', name: 'own', api: 'openai-chat', model: 'scripted', base_url: model.url, credential_ref },
      { kind: 'agent', name: 'Clerk', description: 'You ask.', model: 'own', tools: [{ server: 'crm' }] },
      workflow('ask', { agent: 'Clerk', input: 'Who am I?' }),
    ]);
    acme = await server.user('acme', 'boss', ['admin']);
    ann = await server.user('acme', 'ann');
    globex = await server.user('globex', 'boss', ['admin']);
  });
  beforeEach(async () => {
    await server.admin('delete from p8_core.credentials');
    expect((await put(acme)).status).toBe(200);
  });
  afterAll(() => server.close());

  test("is that of the run's tenant, and never another's or the deployment's", async () => {
    expect((await globex.run('call')).error).toContain('tenant:CRM is not set');
    await put(globex, { value: ' hush-globex\r\n' });
    await ann.run('call');
    await globex.run('call');
    expect(sent()).toEqual([`Bearer ${VALUE}`, 'Bearer hush-globex']);
  });

  test('serves models and tools, and reaches no row, error or prompt when it is echoed', async () => {
    expect(await ann.run('ask')).toMatchObject({ status: 'succeeded', output: 'Done.' });
    expect(sent()).toEqual([`Bearer ${VALUE}`]);
    expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill(`Bearer ${VALUE}`));
    expect(JSON.stringify(model.requests[1].messages)).toContain('Bearer [redacted]');
    expect((await ann.run('call', { path: 'refuse' })).error).toContain('HTTP 401: {"echo":"Bearer [redacted]"}');

    let rows = '';
    for (const { name } of await server.admin(`select tablename as name from pg_tables where schemaname = 'p8_core'`)) {
      rows += JSON.stringify(await server.admin(`select t::text from p8_core.${name} t`));
    }
    expect(rows).toContain('[redacted]');
    expect(rows).not.toMatch(/hush|made-up-key/);
  });

  test('of the greatest length is sent, and redacted', async () => {
    await put(acme, { value: '/'.repeat(8192) });
    expect((await ann.run('call')).output).toEqual({ echo: 'Bearer [redacted]' });
  });

  test.each(['call', 'ask'])('goes only to its origins, in the workflow %s', async (name) => {
    const asked = model.requests.length;
    await put(acme, { origins: [crm.url.replace('http:', 'https:'), 'http://127.0.0.1'] });
    const run = await ann.run(name);
    expect(run.error).toMatch(/may not be sent to http:\/\/127.0.0.1:\d+, which is not among its origins/);
    expect([run.steps[0].attempts, crm.requests.length, model.requests.length]).toEqual([1, 0, asked]);
  });

  test('is replaced and deleted at once', async () => {
    await ann.run('call');
    await put(acme, { value: 'second' });
    await ann.run('call');
    expect((await acme.delete('/v1/credentials/CRM')).status).toBe(204);
    expect((await ann.run('call')).error).toContain('is not set');
    expect(sent()).toEqual([`Bearer ${VALUE}`, 'Bearer second']);
  });

  test("is listed without its value, and only its tenant's admin manages it", async () => {
    await put(acme, { origins: ['HTTPS://Api.Example.com:443/', 'https://api.example.com'] }, 'BILLING');
    const page = (await acme.get('/v1/credentials?limit=1')).body;
    const known = { key_id: expect.any(String), updated_at: expect.any(String) };
    expect(page.items).toEqual([{ name: 'BILLING', origins: ['https://api.example.com'], ...known }]);
    expect((await acme.get(`/v1/credentials?after=${page.next}`)).body.items).toEqual([
      { name: 'CRM', origins, ...known },
    ]);

    const refused = await Promise.all([put(ann), ann.get('/v1/credentials'), ann.delete('/v1/credentials/CRM')]);
    expect(refused.map(({ status }) => status)).toEqual([403, 403, 403]);
    for (const outsider of [globex, server]) {
      expect((await outsider.get('/v1/credentials')).body.items).toEqual([]);
      expect((await outsider.delete('/v1/credentials/CRM')).status).toBe(404);
    }
  });

  test.each([
    ['value', { value: ' ' }],
    ['value', { value: 'hush\nhush' }],
    ['value', { value: 'hush'.repeat(2049) }],
    ['origins', { origins: undefined }],
    ['origins', { origins: [] }],
    ['origins.0', { origins: ['api.example.com'] }],
    ['origins.0', { origins: ['https://*.example.com'] }],
    ['origins.0', { origins: ['https://api.example.com/v1'] }],
    ['origins.0', { origins: ['https://me:hush@api.example.com'] }],
    ['name', {}, 'tenant:NEW'],
  ])('with a bad %s is refused by name (%#)', async (field, body, name = 'NEW') => {
    const reply = await put(acme, body, name);
    expect(reply).toMatchObject({ status: 400, body: { issues: [{ field }] } });
    expect(reply.text).not.toContain('hush');
    expect((await acme.get('/v1/credentials')).body.items).toHaveLength(1);
  });

  test.each([
    ['origins', `origins = origins || '"https://api.example.com"'`, () => ann],
    ['tenant', `tenant_id = (select id from p8_core.tenants where name = 'globex')`, () => globex],
    ['ciphertext', 'ciphertext = left(ciphertext, 24)', () => ann],
    ['name', `name = 'CRM'`, () => ann, 'OTHER'],
  ])('is useless once its %s is changed in the database', async (_, change, user, name = 'CRM') => {
    await acme.delete('/v1/credentials/CRM');
    await put(acme, {}, name);
    await server.admin(`update p8_core.credentials set ${change}`);
    expect((await user().run('call')).error).toContain('was altered in the database');
    expect(sent()).toEqual([]);
  });

  test('has a ciphertext that only the api and the runner can fetch', async () => {
    const readers = await server.admin(
      `select role from unnest('{p8_step, p8_client, p8_relay, p8_tick, p8_dead_letter, p8_runner, p8_api}'::name[]) role
       where has_column_privilege(role, 'p8_core.credentials', 'ciphertext', 'select')
         or has_function_privilege(role, 'p8_core.get_credential(uuid, text)', 'execute')`,
    );
    expect(readers.map(({ role }) => role)).toEqual(['p8_runner', 'p8_api']);
  });

  describeOnPostgres('outside the server', () => {
    test("is out of reach of its admin's SQL login", async () => {
      const login = await linkedLogin(server, 'acme', 'boss');
      for (const sql of ['table p8_core.credentials', `select p8_core.get_credential(p8.tenant_id(), 'CRM')`]) {
        await expect(login.query(sql)).rejects.toThrow('permission denied');
      }
      await login.end();
    });

    test('is read by a function with the keys that Secrets Manager lists', async () => {
      const secrets = await startSecretsManager({ keys: `${NEXT_KEY},${KEY}` });
      const settings = {
        AWS_ENDPOINT_URL: secrets.url,
        AWS_REGION: 'us-east-1',
        AWS_ACCESS_KEY_ID: 'test',
        AWS_SECRET_ACCESS_KEY: 'test',
        AWS_EC2_METADATA_DISABLED: 'true',
        DATABASE_URL: `${server.databaseUrl.split('?')[0]}?sslmode=disable`,
        P8_QUEUE_URL: `${secrets.url}/unused`,
        P8_CREDENTIALS_PREFIX: 'P/credentials/',
        P8_ENCRYPTION_KEY_SECRET: 'keys',
      };
      for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);
      const { network, database } = openEngine();
      try {
        const outbound = network.forTenant((await ann.get('/v1/me')).body.tenant_id);
        expect(await outbound.secret(credential_ref, crm.url)).toBe(VALUE);
        await expect(outbound.secret('keys', crm.url)).rejects.toThrow('is not set');
      } finally {
        vi.unstubAllEnvs();
        await Promise.all([database.close(), secrets.close()]);
      }
    });
  });
});

test('the local key is a private file; a lost key is named, and an old one can be listed', async () => {
  const { url: databaseUrl, dataDir = scratchFolder() } = await testDatabase();
  async function withKeys(P8_ENCRYPTION_KEY, use) {
    const server = await startLocalServer({ port: 0, dataDir, databaseUrl, env: { P8_ENCRYPTION_KEY } });
    return use(clientFor(server)).finally(server.close);
  }
  const file = join(dataDir, 'encryption.key');

  const first = await withKeys(undefined, (client) => client.apply(CALL).then(() => put(client)));
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await withKeys(undefined, (client) => client.run('call'));
  const oldKey = readFileSync(file, 'utf8');
  rmSync(file);

  const lost = await withKeys(undefined, (client) => client.run('call'));
  expect(lost.error).toContain(`was encrypted with the key ${first.body.key_id}, which this server lacks`);
  await withKeys(`${NEXT_KEY}, ${oldKey}`, (client) => client.run('call').then(() => put(client, { value: 'second' })));
  await withKeys(NEXT_KEY, (client) => client.run('call'));
  expect(sent()).toEqual([`Bearer ${VALUE}`, `Bearer ${VALUE}`, 'Bearer second']);

  await expect(withKeys(`${KEY},hush`, put)).rejects.toThrow(/^P8_ENCRYPTION_KEY: each key must have at least 32/);
});
