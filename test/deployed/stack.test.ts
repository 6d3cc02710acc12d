import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { setUpRoastery } from '../../examples/roastery/set-up.ts';
import { startScriptedModel } from '../../examples/scripted-model.ts';
import { LOGINS } from '../../functions/resources/logins.ts';
import { endToEnd } from '../e2e/suite.ts';
import { embeddedEntity, embeddingModel, namesFor, progress, save } from '../support/embeddings.ts';
import { startService } from '../support/http-service.ts';
import { startReferenceServer } from '../support/mcp.ts';
import { clientFor } from '../support/server.ts';
import { deploy } from './support/deploy.ts';
import { reasonsToPin } from './support/pinning.ts';
import { secretArn } from './support/template.ts';

/** The options are on, so a function has no cause to find one of its settings missing. */
const SETTINGS = {
  allowedHosts: '127.0.0.1',
  retentionDays: 7,
  corsOrigins: 'https://app.example.com',
  logLevel: 'error',
  otlpHeadersSecret: secretArn('collector'),
};
const CREDENTIAL = 'sk-made-up-1234';

const canRun = Boolean(process.env.TEST_POSTGRES_BIN);
if (!canRun) console.log('The deployed stack is left out. Set TEST_POSTGRES_BIN to the folder of initdb to run it.');

describe.runIf(canRun)('the synthesized stack, on stand-ins for AWS (needs TEST_POSTGRES_BIN)', () => {
  const started = [];
  let stack;
  let api;
  let model;
  let collector;
  let issuer;
  let pair;

  beforeAll(async () => {
    collector = await startService(() => ({}));
    pair = await generateKeyPair('RS256');
    const keys = [await exportJWK(pair.publicKey)];
    issuer = await startService(() => ({ json: { issuer: issuer.url, jwks_uri: `${issuer.url}/keys`, keys } }));
    started.push(collector, issuer);
    const oidc = { issuer: issuer.url, audience: 'ours', tenant: 'customers', createTenants: true };
    stack = await deploy({ ...SETTINGS, oidc, otlpEndpoint: collector.url }, started);
    stack.secrets.set(SETTINGS.otlpHeadersSecret, 'x-team=made-up');
    api = clientFor(stack);
    model = await startScriptedModel(() => ({ text: 'Hello from the stack.' }));
    started.push(model);
    stack.storeCredential('MODEL_KEY', CREDENTIAL);
    const served = { api: 'openai-chat', model: 'scripted', base_url: model.url, credential_ref: 'MODEL_KEY' };
    await api.apply({ kind: 'model', name: 'scripted', ...served });
  });
  afterAll(async () => {
    for (const part of started.toReversed()) await part.close();
  });

  describe('end to end', () =>
    endToEnd(() => ({
      ...stack,
      model: 'scripted',
      ringsRelay: true,
      killRunners: () => stack.doomed.add('runner'),
      async reviveRunners() {
        await vi.waitUntil(() => stack.invoked.has('dead-letter'), { timeout: 60_000 });
        stack.doomed.clear();
      },
    })));

  test('the suite leaves no definition behind', async () => {
    expect((await api.get('/v1/definitions')).text).not.toMatch(/e2e/i);
  });

  describe('the bundles hold what they load on first use', () => {
    test("for the example's workflow", async () => {
      const example = await setUpRoastery(api);
      onTestFinished(() => example.close());
      const output = { ticket: 'T-1001', reply: expect.any(String) };
      expect(await api.run(example.workflow, example.input)).toMatchObject({ status: 'succeeded', output });
    });

    test('for a JWT from a listed origin', async () => {
      const jwt = await new SignJWT({ iss: issuer.url, aud: 'ours', sub: 'kim' })
        .setProtectedHeader({ alg: 'RS256' })
        .setExpirationTime('1h')
        .sign(pair.privateKey);
      const headers = { authorization: `Bearer ${jwt}`, origin: SETTINGS.corsOrigins };
      const reply = await fetch(`${api.url}/v1/me`, { headers });
      expect(await reply.json()).toMatchObject({ tenant: 'customers', name: 'kim', roles: ['member'] });
      expect(reply.headers.get('access-control-allow-origin')).toBe(SETTINGS.corsOrigins);
    });

    test('for both sides of MCP', async () => {
      const reference = await startReferenceServer();
      onTestFinished(() => reference.close());
      const steps = [{ id: 'echo', tool: 'echo', input: { message: 'hi' } }];
      await api.apply([
        { kind: 'toolserver', name: 'everything', mcp: reference.url },
        { kind: 'workflow', name: 'echo', steps, output: { said: '{{steps.echo.result}}' } },
      ]);
      const { id: run } = await api.run('echo');

      const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
      const requestInit = { headers: { authorization: `Bearer ${api.key}` } };
      await client.connect(new StreamableHTTPClientTransport(new URL(`${api.url}/v1/mcp`), { requestInit }));
      onTestFinished(() => client.close());
      const { structuredContent } = await client.callTool({ name: 'get_run', arguments: { run } });
      expect(structuredContent).toMatchObject({ status: 'succeeded', output: { said: 'Echo: hi' } });
    });

    test('for records that are embedded in several batches', async () => {
      await api.apply(embeddingModel(model, 'small', { default: true }));
      const doc = await embeddedEntity(api);
      const others = Array.from({ length: 200 }, (_, n) => ({ name: `n${n}`, body: `number${n}` }));
      await save(api, doc, [...others, { name: 'fox', body: 'red fox' }]);
      await expect.poll(() => progress(api, doc), { timeout: 60_000 }).toMatchObject([{ pending: 0, failed: 0 }]);
      expect(await namesFor(api, `SEMANTIC "red fox" FROM ${doc} LIMIT 1`)).toEqual(['fox']);
    });
  });

  test('every function ran, within its role and with its settings', () => {
    expect([...stack.faults]).toEqual([]);
    expect(stack.invoked).toEqual(new Set([...Object.keys(LOGINS), 'migrate']));
    expect(model.requests[0].headers.authorization).toBe(`Bearer ${CREDENTIAL}`);
    expect(collector.requests[0].headers['x-team']).toBe('made-up');
  });

  test('nothing that the functions sent would pin RDS Proxy', async () => {
    const statements = stack.sentToProxy.filter(({ sql }) => sql);
    expect(new Set(statements.map(({ login }) => login))).toEqual(
      new Set(Object.values(LOGINS).map(({ name }) => name)),
    );
    for (const sql of new Set(statements.map(({ sql }) => sql))) expect(await reasonsToPin(sql), sql).toEqual([]);
    const parameters = new Set(statements.flatMap(({ startup }) => Object.keys(startup)));
    expect(parameters).toEqual(new Set(['user', 'database', 'client_encoding']));
  });

  test('a second deploy migrates again, and the key still works', async () => {
    await stack.migrate();
    expect(await api.get('/v1/me')).toMatchObject({ status: 200 });
  });

  describe('a doctored template is found out', () => {
    const propertiesOf = (resources, kind) =>
      resources.find(({ Properties }) => Properties?.Handler?.endsWith(`${kind}.handler`)).Properties;

    const revoke = (kind, action) =>
      stack.doctor((resources) => {
        const [role] = propertiesOf(resources, kind).Role['Fn::GetAtt'];
        const policies = resources.filter(({ Properties }) => Properties?.Roles?.some(({ Ref }) => Ref === role));
        for (const statement of policies.flatMap(({ Properties }) => Properties.PolicyDocument.Statement)) {
          statement.Action = [statement.Action].flat().filter((allowed) => allowed !== action);
        }
      });

    test.each([
      ['migrate', 'secretsmanager:GetSecretValue'],
      ['tick', 'rds-db:connect'],
    ])('when %s may not %s', async (kind, action) => {
      revoke(kind, action);
      await expect(stack[kind]()).rejects.toThrow(`${kind} failed`);
      expect([...stack.faults]).toContainEqual(expect.stringContaining(`${kind} may not ${action} on arn:`));
    });

    test('when api may not sqs:SendMessage, although its caller sees no error', async () => {
      revoke('api', 'sqs:SendMessage');
      await api.apply({ kind: 'workflow', name: 'nap', steps: [{ id: 'nap', timer: '1m' }] });
      await api.start('nap');
      await expect
        .poll(() => [...stack.faults])
        .toEqual([expect.stringMatching(/^api may not sqs:SendMessage on .*Work/)]);
    });

    test.each(['P8_QUEUE_URL', 'P8_RETENTION_DAYS'])('when tick is not given %s', async (name) => {
      stack.doctor((resources) => delete propertiesOf(resources, 'tick').Environment.Variables[name]);
      await Promise.allSettled([stack.tick()]);
      expect([...stack.faults]).toEqual([`tick reads the setting ${name}, which the template does not give`]);
    });

    test("when migrate is not told to trust the cluster's certificate", async () => {
      stack.doctor((resources) => delete propertiesOf(resources, 'migrate').Environment.Variables.NODE_EXTRA_CA_CERTS);
      await expect(stack.migrate()).rejects.toThrow('self-signed certificate');
    });
  });
});
