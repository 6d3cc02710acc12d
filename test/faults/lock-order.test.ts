// Each race is staged: the test holds a lock, lines the two sides up behind it, and lets go.
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { describeOnPostgres, testDatabase } from '../support/database.ts';
import { effects, eventually, startObedientService, statuses, workflowOf } from '../support/runs.ts';
import { startStack } from './support/stack.ts';

describeOnPostgres('lock order', () => {
  let stack;
  let service;
  let runners;

  beforeAll(async () => {
    stack = await startStack((await testDatabase()).url, { leaseSeconds: 120 });
    service = await startObedientService();
    runners = await Promise.all([stack.runners.start(), stack.runners.start()]);
  });
  beforeEach(() => stack.sqs.client.purgeQueue({ QueueUrl: stack.sqs.queueUrl }));
  afterAll(() => Promise.all([stack.close(), service.close()]));

  /** Starts each side once the one before it waits. While they wait, neither may hold any other row of the family. */
  async function race(rootId, sides) {
    const lock = await stack.hold('select from p8_core.runs where id = $1 for no key update', [rootId]);
    const racing = [];
    try {
      for (const side of sides) {
        racing.push(side());
        await eventually(async () => expect(await stack.blocked()).toHaveLength(racing.length));
      }
      await lock.query('select from p8_core.runs where root_id = $1 for update nowait', [rootId]);
      await lock.query('select from p8_core.open_steps where root_id = $1 for update nowait', [rootId]);
    } finally {
      await lock.release();
    }
    return Promise.all(racing);
  }

  test.each([
    { first: 'cancel', child: 'cancelled', steps: { child: 'cancelled', hold: 'skipped', forget: 'skipped' } },
    { first: 'complete', child: 'succeeded', steps: { child: 'succeeded', hold: 'cancelled', forget: 'succeeded' } },
  ])('cancelling downwards while a child completes upwards: $first first', async ({ first, child, steps }) => {
    const path = `/held/${first}`;
    const inner = await workflowOf(stack, [{ id: 'call', rest: service.at(path) }]);
    const { id } = await stack.start(
      await workflowOf(stack, [
        { id: 'child', workflow: inner, compensate_with: 'forget' },
        { id: 'hold', needs: ['child'], signal: true },
        { id: 'forget', sql: effects.write('forget') },
      ]),
    );
    const delivery = stack.invoke(runners[0], await stack.sqs.receive());
    await service.called(path);

    const cancel = async () => (await stack.post(`/v1/runs/${id}/cancel`)).status;
    const complete = () => service.release(path).then(() => delivery);
    const outcomes = await race(id, first === 'cancel' ? [cancel, complete] : [complete, cancel]);
    expect(outcomes).toEqual(expect.arrayContaining([200, []]));

    await stack.invoke(runners[0], await stack.sqs.receive());
    const run = await stack.finished(id);
    expect({ status: run.status, steps: statuses(run) }).toEqual({ status: 'cancelled', steps });
    expect((await stack.get(`/v1/runs?parent=${id}`)).body.items).toMatchObject([{ status: child }]);
    expect(await stack.admin('select from p8_core.open_steps where root_id = $1', [id])).toEqual([]);
  });

  test('two runners that deliver the same message do its steps once between them', async () => {
    const { id } = await stack.start(
      await workflowOf(stack, [
        { id: 'go', signal: true },
        { id: 'write', needs: ['go'], sql: effects.write('write') },
        { id: 'call', needs: ['go'], rest: service.at('/ok/once') },
      ]),
    );
    await stack.post(`/v1/runs/${id}/signals/go`, {});
    const [message] = await stack.sqs.receive();

    // The first runner is held up inside its transaction, at the write, with the root in its hands.
    const lock = await stack.hold('lock table entities.effect in share mode');
    const first = stack.invoke(runners[0], [message]);
    try {
      await eventually(async () => expect(await stack.blocked()).toHaveLength(1));
      // The second would wait at the write too, had it got that far. It gives up on the root, and passes the message on.
      expect(await stack.invoke(runners[1], [message])).toEqual([]);
      expect(service.calls('/ok/once')).toEqual([]);
    } finally {
      await lock.release();
    }
    expect(await first).toEqual([]);
    const passedOn = await stack.sqs.receive(stack.sqs.queueUrl, 20);
    expect(passedOn).toMatchObject([{ Body: message.Body }]);
    expect(await stack.invoke(runners[1], passedOn)).toEqual([]);

    expect(await stack.finished(id)).toMatchObject({ status: 'succeeded', steps: Array(3).fill({ attempts: 1 }) });
    expect(await effects.of(stack, id)).toEqual(['write']);
    expect(service.calls('/ok/once')).toHaveLength(1);
  });

  test('two roles of one user are changed at once', async () => {
    const put = (role, permissions) => stack.put(`/v1/roles/${role}`, { permissions });
    for (const role of ['left', 'right']) await put(role, ['data.read', 'data.write']);
    const user = await stack.user('acme', 'both', ['left', 'right']);
    const lock = await stack.hold('select from p8_core.users where id = $1 for update', [user.id]);
    const changes = [put('left', ['data.read']), put('right', ['data.read'])];
    await eventually(async () => expect(await stack.blocked()).toHaveLength(2)).finally(() => lock.release());
    expect(await Promise.all(changes)).toMatchObject([{ status: 200 }, { status: 200 }]);
    expect((await user.get('/v1/me')).body.permissions).toEqual(['data.read']);
  });

  test('a user who is added while their role loses a permission does not keep it', async () => {
    await stack.put('/v1/roles/auditor', { permissions: ['data.read', 'tenant.read'] });
    const change = await stack.hold(`update p8_core.roles set permissions = '{data.read}' where name = 'auditor'`);
    const adding = stack.user('acme', 'late', ['auditor']);
    try {
      await eventually(async () => expect(await stack.blocked()).toHaveLength(1));
      await change.query('commit');
    } finally {
      await change.release();
    }
    expect((await (await adding).get('/v1/me')).body.permissions).toEqual(['data.read']);
  });
});
