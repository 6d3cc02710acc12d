import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { setUpRoastery } from '../examples/roastery/set-up.ts';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { apiHandler } from '../functions/handlers/api.ts';
import { deadLetterHandler } from '../functions/handlers/dead-letter.ts';
import { relayHandler } from '../functions/handlers/relay.ts';
import { runnerHandler } from '../functions/handlers/runner.ts';
import { tickHandler } from '../functions/handlers/tick.ts';
import { LOGINS } from '../functions/resources/logins.ts';
import { bundle } from '../infra/bundle.ts';
import { newKey } from '../packages/database/keys.ts';
import { openLocalDatabase } from '../packages/database/open.ts';
import { connectAdmin } from '../packages/database/postgres.ts';
import { Engine } from '../packages/engine/engine.ts';
import { sqsQueue } from '../packages/engine/sqs/queue.ts';
import { createNetwork } from '../packages/outbound/network.ts';
import { describeOnPostgres, testDatabase } from './support/database.ts';
import { embeddedEntity, embeddingModel, namesFor, progress, save } from './support/embeddings.ts';
import { invokeWith, lambdaContext, startGateway, startSecretsManager } from './support/lambdas.ts';
import { startReferenceServer } from './support/mcp.ts';
import { clientFor } from './support/server.ts';
import { MAX_RECEIVE_COUNT, startSqs } from './support/sqs.ts';
import { urlWith } from './support/urls.ts';

/** Records what Aurora's extension would send. */
const AWS_LAMBDA_DOUBLE = `
  create schema aws_commons;
  create schema aws_lambda;
  create table aws_lambda.calls (function_name text, payload json);
  create function aws_lambda.invoke(function_name text, payload json, invocation_type text) returns void
  language sql security definer as 'insert into aws_lambda.calls values (function_name, payload)';
  revoke execute on function aws_lambda.invoke from public`;

async function fromResources(sqs) {
  const { database, operatorKey, admin } = await openLocalDatabase(await testDatabase());
  const options = { queueUrl: sqs.queueUrl, client: sqs.client };
  const backend = { database, queue: sqsQueue(options) };
  const network = createNetwork({ secrets: async () => undefined, allowLoopback: true, allowedHosts: [] });
  const engine = new Engine({ ...backend, network });
  const handlers = {
    api: apiHandler(engine),
    runner: runnerHandler(engine, options),
    relay: relayHandler(backend),
    tick: tickHandler(backend),
    'dead-letter': deadLetterHandler(backend),
  };
  return { handlers, key: operatorKey, admin, close: () => Promise.all([network.close(), database.close()]) };
}

/** What is deployed: each bundle reads its environment, and signs in with the login that the migrate bundle made. */
async function fromBundles(sqs) {
  const { url } = await testDatabase();
  const folder = mkdtempSync(join(tmpdir(), 'p8-bundles-'));
  const key = newKey();
  const logins = Object.entries(LOGINS).map(([kind, { name }]) => [
    kind,
    JSON.stringify({ username: name, password: name }),
  ]);
  const secrets = await startSecretsManager({ ...Object.fromEntries(logins), key });
  const load = (kind, settings) => {
    const shared = { ...sqs.env, AWS_ENDPOINT_URL_SECRETS_MANAGER: secrets.url, P8_QUEUE_URL: sqs.queueUrl };
    for (const [name, value] of Object.entries({ ...shared, ...settings })) vi.stubEnv(name, value);
    bundle(kind, join(folder, kind));
    return createRequire(import.meta.url)(join(folder, kind, 'functions', `${kind}.mjs`)).handler;
  };

  const connection = await connectAdmin(url);
  await connection.script(AWS_LAMBDA_DOUBLE);
  const migrate = load('migrate', {
    P8_RELAY_ARN: 'arn:relay',
    DATABASE_URL: url,
    P8_LOGIN_SECRETS: Object.keys(LOGINS).join(','),
    P8_OPERATOR_KEY_SECRET: 'key',
  });
  await migrate({}, lambdaContext());
  // Every deploy repeats it.
  await migrate({}, lambdaContext());

  const handlers = Object.entries(LOGINS).map(([kind, { name }]) => [
    kind,
    load(kind, {
      DATABASE_URL: `${urlWith(url, { user: name }).split('?')[0]}?sslmode=disable`,
      P8_DATABASE_SIGN_IN: kind,
      P8_CREDENTIALS_PREFIX: 'Percolate/credentials/',
      P8_ENCRYPTION_KEY_SECRET: 'encryption',
      P8_ALLOWED_HOSTS: '127.0.0.1',
    }),
  ]);
  async function close() {
    await connection.close();
    secrets.close();
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  }
  return { handlers: Object.fromEntries(handlers), key, admin: connection.query, close };
}

function behavesAsDeployed(deploy) {
  let sqs: Awaited<ReturnType<typeof startSqs>>;
  let stack: Awaited<ReturnType<typeof fromResources>>;
  let gateway: Awaited<ReturnType<typeof startGateway>>;
  let example: Awaited<ReturnType<typeof setUpRoastery>>;
  let api: ReturnType<typeof clientFor>;

  beforeAll(async () => {
    sqs = await startSqs();
    stack = await deploy(sqs);
    gateway = await startGateway(stack.handlers.api);
    api = clientFor({ url: gateway.url, key: stack.key });
    example = await setUpRoastery(api);
  });
  afterAll(() => Promise.all([example?.close(), gateway?.close(), stack?.close(), sqs.close()]));

  const start = () => api.start(example.workflow, example.input);
  const show = async ({ id }) => (await api.get(`/v1/runs/${id}`)).body;
  const send = (MessageBody) => sqs.client.sendMessage({ QueueUrl: sqs.queueUrl, MessageBody });

  async function drain(url = sqs.queueUrl, handler = stack.handlers.runner) {
    for (let round = 0; round < 20 && (await sqs.count(url)) > 0; round++) {
      expect(await invokeWith(sqs, url, handler, await sqs.receive(url, 1))).toEqual([]);
    }
    expect(await sqs.count(url)).toBe(0);
  }

  /** Lets every message in the work queue run out of deliveries. */
  async function exhaust(deliver) {
    for (let count = 0; count <= MAX_RECEIVE_COUNT; count++) {
      await Promise.all((await deliver(await sqs.receive())).map(sqs.release));
    }
    expect(await sqs.count()).toBe(0);
  }

  async function expectAnswered(run) {
    const steps = ['ticket', 'order', 'resolve', 'record'].map((id) => ({ id, status: 'succeeded', attempts: 1 }));
    expect(await show(run)).toMatchObject({
      status: 'succeeded',
      error: null,
      steps,
      output: { ticket: 'T-1001', reply: expect.any(String) },
    });
  }

  test("an MCP client reads the result of a run that called an MCP server's tool", async () => {
    const reference = await startReferenceServer();
    const steps = [{ id: 'echo', tool: 'echo', input: { message: 'hi' } }];
    await api.apply([
      { kind: 'toolserver', name: 'everything', mcp: reference.url },
      { kind: 'workflow', name: 'echo', steps, output: { said: '{{steps.echo.result}}' } },
    ]);
    const { id: run } = await api.start('echo');
    await drain();

    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
    const requestInit = { headers: { authorization: `Bearer ${stack.key}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${gateway.url}/v1/mcp`), { requestInit }));
    const { structuredContent } = await client.callTool({ name: 'get_run', arguments: { run } });
    expect(structuredContent).toMatchObject({ status: 'succeeded', output: { said: 'Echo: hi' } });
    await Promise.all([client.close(), reference.close()]);
  });

  test("the example's workflow waits in SQS until a runner takes it", async () => {
    const run = await start();
    expect(await show(run)).toMatchObject({ status: 'running' });
    expect(await sqs.count()).toBe(1);

    await drain();
    await expectAnswered(run);
  });

  test('duplicates of a message, at once or late, change nothing', async () => {
    const run = await start();
    const duplicate = () => send(JSON.stringify({ root_id: run.id }));
    await Promise.all([duplicate(), duplicate(), duplicate()]);
    await drain();
    await expectAnswered(run);

    const before = await show(run);
    await duplicate();
    await drain();
    expect(await show(run)).toEqual(before);
  });

  test.each(['relay', 'tick'])('the %s function sends what was left in the outbox', async (kind) => {
    const run = await start();
    await sqs.client.purgeQueue({ QueueUrl: sqs.queueUrl });
    const [{ xid }] = await stack.admin(
      `insert into p8_core.outbox (tenant_id, root_id, due_at)
       select tenant_id, id, now() from p8_core.runs where id = $1 returning pg_current_xact_id() as xid`,
      [run.id],
    );
    await stack.handlers[kind]({ xid }, lambdaContext());
    await drain();
    await expectAnswered(run);
  });

  test('a message that no runner ever worked on comes back through the dead-letter queue, using no attempt', async () => {
    const run = await start();
    await exhaust((messages) => messages);
    await drain(sqs.deadLetterUrl, stack.handlers['dead-letter']);
    await drain();
    await expectAnswered(run);
  });

  test('a malformed message ends in the dead-letter queue, where it is logged and dropped', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    const { MessageId } = await send('not JSON');
    await exhaust((messages) => invokeWith(sqs, sqs.queueUrl, stack.handlers.runner, messages));
    await drain(sqs.deadLetterUrl, stack.handlers['dead-letter']);
    expect(log.mock.calls.map(([line]) => JSON.parse(line))).toMatchObject([
      { event: 'message dropped', message_id: MessageId },
    ]);
    log.mockRestore();
  });

  test('the status, the query and a reply with no body all pass the gateway', async () => {
    expect(await api.get('/v1/runs', { authorization: 'Bearer wrong' })).toMatchObject({ status: 401 });
    expect((await api.get('/v1/runs?limit=1')).body.items).toHaveLength(1);
    expect((await fetch(`${gateway.url}/health`, { method: 'HEAD' })).status).toBe(200);
  });

  test('records are embedded by way of SQS, in several batches', async () => {
    const model = await startScriptedModel(() => ({}));
    onTestFinished(() => model.close());
    await api.apply(embeddingModel(model, 'small', { default: true }));
    const doc = await embeddedEntity(api);
    const others = Array.from({ length: 200 }, (_, n) => ({ name: `n${n}`, body: `number${n}` }));
    await save(api, doc, [...others, { name: 'fox', body: 'red fox' }]);
    expect(await progress(api, doc)).toMatchObject([{ pending: 201 }]);

    // Only the bundles' database has something to ring with.
    const rings =
      deploy === fromBundles
        ? await stack.admin('delete from aws_lambda.calls returning payload')
        : [{ payload: '{}' }];
    for (const { payload } of rings) await stack.handlers.relay(JSON.parse(payload), lambdaContext());
    await drain();
    expect(await progress(api, doc)).toMatchObject([{ pending: 0, failed: 0 }]);
    expect(await namesFor(api, `SEMANTIC "red fox" FROM ${doc} LIMIT 1`)).toEqual(['fox']);
  });

  if (deploy !== fromBundles) return;
  test('the migration lets the database ring the relay', async () => {
    await stack.admin('do $$ begin set local role p8_owner; perform p8_core.ring_relay(); end $$');
    // Only this once: the functions relay for themselves.
    const calls = await stack.admin('select * from aws_lambda.calls');
    expect(calls).toEqual([{ function_name: 'arn:relay', payload: expect.stringContaining('"xid"') }]);
  });
}

describe('the Lambda handlers, given their resources', () => behavesAsDeployed(fromResources));
describeOnPostgres('the Lambda bundles, from their environment', () => behavesAsDeployed(fromBundles));
