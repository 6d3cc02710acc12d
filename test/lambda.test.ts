import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { setUpRoastery } from '../examples/roastery/set-up.ts';
import { apiHandler } from '../functions/handlers/api.ts';
import { deadLetterHandler } from '../functions/handlers/dead-letter.ts';
import { relayHandler } from '../functions/handlers/relay.ts';
import { runnerHandler } from '../functions/handlers/runner.ts';
import { tickHandler } from '../functions/handlers/tick.ts';
import { openLocalDatabase } from '../packages/database/open.ts';
import { Engine } from '../packages/engine/engine.ts';
import { sqsQueue } from '../packages/engine/sqs/queue.ts';
import { createNetwork } from '../packages/outbound/network.ts';
import { testDatabase } from './support/database.ts';
import { invokeWith, lambdaContext, startGateway } from './support/lambdas.ts';
import { clientFor } from './support/server.ts';
import { MAX_RECEIVE_COUNT, startSqs } from './support/sqs.ts';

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

describe('the Lambda handlers, given their resources', () => {
  let sqs: Awaited<ReturnType<typeof startSqs>>;
  let stack: Awaited<ReturnType<typeof fromResources>>;
  let gateway: Awaited<ReturnType<typeof startGateway>>;
  let example: Awaited<ReturnType<typeof setUpRoastery>>;
  let api: ReturnType<typeof clientFor>;

  beforeAll(async () => {
    sqs = await startSqs();
    stack = await fromResources(sqs);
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
});
