// No tick runs here: whatever moves a run on is a redelivery or the dead-letter function.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { describeOnPostgres, testDatabase } from '../support/database.ts';
import { startService } from '../support/http-service.ts';
import { effects, eventually, stepOf, workflowOf } from '../support/runs.ts';
import { MAX_RECEIVE_COUNT } from '../support/sqs.ts';
import { startStack } from './support/stack.ts';

const MAX_ROUNDS = 1000;

describeOnPostgres('the dead-letter queue', () => {
  let stack;
  let service;
  let runner;
  let bystanders = 0;

  beforeAll(async () => {
    stack = await startStack((await testDatabase()).url, { leaseSeconds: 0.6 });
    // Neighbours that run beside a deadly call are all in mid-call when it strikes.
    service = await startService(async (request) => {
      if (request.path.startsWith('/deadly')) {
        await eventually(() => expect(bystanders).toBe(0));
        await stack.runners.behind(request).kill();
      } else if (bystanders > 0) {
        bystanders--;
        return 'hang';
      }
      return { json: {} };
    });
  });
  afterEach(() => stack.sqs.client.purgeQueue({ QueueUrl: stack.sqs.queueUrl }));
  afterAll(() => Promise.all([stack.close(), service.close()]));

  const call = (name) => ({ rest: { url: `${service.url}/${name}/{{run.$id}}`, method: 'POST' } });
  const callsOf = (name, { id }) => service.requests.filter(({ path }) => path === `/${name}/${id}`);
  const show = async ({ id }) => (await stack.get(`/v1/runs/${id}`)).body;
  const listed = async ({ id }) => (await stack.get('/v1/dead-letters')).body.items.filter(({ run }) => run === id);
  const start = async (steps) => stack.start(await workflowOf(stack, steps));

  /** Books a room and charges a card, with an undo for each, and then takes the given step. */
  const startSaga = (last, ...others) =>
    start([
      { id: 'book', sql: effects.write('book'), compensate_with: 'unbook' },
      { id: 'charge', needs: ['book'], ...call('charge'), compensate_with: 'refund' },
      ...others,
      { id: 'last', needs: ['charge'], ...last },
      { id: 'unbook', sql: effects.write('unbook') },
      { id: 'refund', ...call('refund') },
    ]);

  async function expectUndone(run, last) {
    const ended = await show(run);
    expect(ended).toMatchObject({ status: 'failed', compensation: 'done', error: `step last: ${last.error}` });
    expect(stepOf(ended, 'last')).toMatchObject({ status: 'failed', ...last });
    expect(await effects.of(stack, run.id)).toEqual(['book', 'unbook']);
    expect([callsOf('charge', run).length, callsOf('refund', run).length]).toEqual([1, 1]);
    expect(await listed(run)).toMatchObject([{ root: run.id, step: 'last', retryable: false, ...last }]);
  }

  /** Delivers until both queues are empty, and resolves with the number of dead letters. */
  async function drain(deliver = deliverToRunner) {
    let deadLetters = 0;
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const messages = await stack.sqs.receive();
      await (messages.length > 0 ? deliver(messages) : sleep(50));
      deadLetters += (await stack.handleDeadLetters()).length;
      if ((await stack.sqs.count()) === 0) return deadLetters;
    }
    throw new Error(`the queue is not empty after ${MAX_ROUNDS} rounds`);
  }

  async function deliverToRunner(messages) {
    runner ??= await stack.runners.start();
    const failed = await stack.invoke(runner, messages);
    if (failed === 'died') runner = undefined;
    // A delivery that failed in good order holds no lease, so its visibility timeout need not be sat out.
    else await Promise.all(failed.map(stack.sqs.release));
  }

  test.each([
    { policy: 'the default policy', retry: undefined, attempts: 3, deadLetters: 1 },
    { policy: 'more attempts than the queue has deliveries', retry: { attempts: 5 }, attempts: 5, deadLetters: 1 },
  ])('a step that kills its runner every time fails, and is undone, under $policy', async ({ retry, ...expected }) => {
    const { attempts, deadLetters } = expected;
    const run = await startSaga({ ...call('deadly'), retry });

    expect(await drain()).toBe(deadLetters);
    await expectUndone(run, {
      attempts,
      error: `its lease expired on attempt ${attempts}: the runner died or lost touch`,
    });
    const keys = callsOf('deadly', run).map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual(Array(attempts).fill(keys[0]));
  });

  test('its neighbours in a batch lose one attempt, however long it goes on killing', async () => {
    const attempts = MAX_RECEIVE_COUNT + 1;
    const deadly = await start([{ id: 'last', ...call('deadly'), retry: { attempts } }]);
    const workflow = await workflowOf(stack, [{ id: 'call', ...call('neighbour'), retry: { attempts: 2 } }]);
    const neighbours = await Promise.all([1, 2, 3, 4].map(() => stack.start(workflow)));

    await drain((messages) => {
      const fresh = messages.filter(({ Attributes }) => Attributes.ApproximateReceiveCount === '1');
      const isDeadly = ({ Body }) => Body.includes(deadly.id);
      bystanders = fresh.some(isDeadly) ? fresh.length - 1 : 0;
      // The worst order for the neighbours.
      return deliverToRunner(messages.toSorted((a, b) => isDeadly(b) - isDeadly(a)));
    });

    expect(await listed(deadly)).toMatchObject([{ attempts, retryable: true }]);
    for (const neighbour of neighbours)
      expect(await show(neighbour)).toMatchObject({ status: 'succeeded', steps: [{ attempts: 2 }] });
  });

  test('a sql step that takes its connection down every time is singled out, fails, and is undone', async () => {
    const trap = await stack.run(await workflowOf(stack, [{ id: 'set', sql: effects.write('trap') }]));
    const lock = await stack.hold('select from entities.effect where run = $1 for update', [trap.id]);
    const run = await startSaga(
      { sql: { write: true, statement: `update entities.effect set label = 'sprung' where run = '${trap.id}'` } },
      { id: 'innocent', needs: ['charge'], sql: 'select 1 as one' },
    );

    // The step waits for the trap's row, and whatever waits there loses its connection.
    let terminated = 0;
    const deadLetters = await drain(async (messages) => {
      let delivered = false;
      const delivery = deliverToRunner(messages).finally(() => {
        delivered = true;
      });
      await eventually(async () => {
        for (const { pid } of await stack.blocked()) {
          await stack.admin('select pg_terminate_backend($1, 10000)', [pid]);
          terminated++;
        }
        expect(delivered).toBe(true);
      });
      await delivery;
    }).finally(lock.release);

    expect(deadLetters).toBeGreaterThanOrEqual(4);
    expect(terminated).toBeGreaterThanOrEqual(4 * MAX_RECEIVE_COUNT);
    await expectUndone(run, { attempts: 1, error: 'it kept taking its runner or its database connection down' });
    expect(stepOf(await show(run), 'innocent')).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(await effects.of(stack, trap.id)).toEqual(['trap']);
  });

  test.each(['rest', 'sql'])('dead letters from deliveries that never tried a %s step use no attempt', async (kind) => {
    const action = kind === 'rest' ? call('patient') : { sql: effects.write('patient') };
    const run = await start([
      { id: 'go', signal: true },
      { id: 'patient', needs: ['go'], ...action, retry: { attempts: 1 } },
    ]);
    await stack.post(`/v1/runs/${run.id}/signals/go`, {});
    let throttled = 0;
    const deadLetters = await drain((messages) =>
      throttled++ < 5 * MAX_RECEIVE_COUNT ? stack.sqs.release(messages[0]) : deliverToRunner(messages),
    );

    expect(stepOf(await show(run), 'patient')).toMatchObject({ status: 'succeeded', attempts: 1 });
    expect(deadLetters).toBe(5);
    expect([...callsOf('patient', run), ...(await effects.of(stack, run.id))]).toHaveLength(1);
    expect(await listed(run)).toEqual([]);
  });
});
