import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { effects, eventually, startObedientService, statuses, stepOf, untilStep, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

let server;
let service;
beforeAll(async () => {
  [server, service] = await Promise.all([startServer(), startObedientService()]);
  await server.apply(effects.definition);
});
afterAll(() => Promise.all([server.close(), service.close()]));

const run = async (steps, input?) => server.run(await workflowOf(server, steps), input);
const start = async (steps, input?) => server.start(await workflowOf(server, steps), input);
const cancel = async (id) => (await server.post(`/v1/runs/${id}/cancel?wait=50`)).body;
const undoable = (id, step) => [
  { id, ...step, compensate_with: `un${id}` },
  { id: `un${id}`, sql: effects.write(`un${id}`) },
];

describe('compensation', () => {
  test('undoes what succeeded in reverse order, and then /retry is refused', async () => {
    const result = await run([
      ...undoable('second', { needs: ['first'], rest: service.at('/ok') }),
      ...undoable('first', { sql: effects.write('first') }),
      ...undoable('skipped', { needs: ['first'], when: 'false', sql: 'select 1' }),
      ...undoable('refused', { needs: ['second'], rest: service.at('/status/422') }),
    ]);
    expect(result).toMatchObject({ status: 'failed', compensation: 'done' });
    expect(await effects.of(server, result.id)).toEqual(['first', 'unsecond', 'unfirst']);
    expect(statuses(result)).toMatchObject({ unrefused: 'skipped', unskipped: 'skipped', unfirst: 'succeeded' });
    expect((await server.post(`/v1/runs/${result.id}/retry`)).status).toBe(409);
  });

  test('does not run when the run succeeds', async () => {
    const result = await run(undoable('only', { sql: 'select 1' }));
    expect(result).toMatchObject({ status: 'succeeded', compensation: 'none' });
    expect(await effects.of(server, result.id)).toEqual([]);
  });

  test('undoes a step whose outcome is unknown, by its idempotency key', async () => {
    const result = await run([
      {
        id: 'charge',
        rest: service.at('/hang/charge'),
        timeout: '300ms',
        retry: { attempts: 1 },
        compensate_with: 'refund',
      },
      { id: 'refund', rest: service.at('/ok/refund/{{steps.charge.idempotency_key}}') },
    ]);
    const key = service.calls('/hang/charge')[0].headers['idempotency-key'];
    expect(result.compensation).toBe('done');
    expect(stepOf(result, 'refund').result.path).toBe(`/ok/refund/${key}`);
  });

  test('goes on past an undo that fails, and says so', async () => {
    const result = await run([
      ...undoable('first', { sql: 'select 1' }),
      { id: 'second', needs: ['first'], sql: 'select 1', compensate_with: 'broken' },
      { id: 'broken', rest: service.at('/status/400') },
      { id: 'stop', needs: ['second'], fail: 'no' },
    ]);
    expect(result).toMatchObject({ error: 'step stop: no', compensation: 'failed' });
    expect(await effects.of(server, result.id)).toEqual(['unfirst']);
  });

  test('undoes a matrix that got part of the way, item by item', async () => {
    const result = await run([
      {
        id: 'book',
        matrix: { rows: [200, 201, 404, 202], concurrency: 1, template: { rest: service.at('/status/{{item}}') } },
        compensate_with: 'unbook',
      },
      {
        id: 'unbook',
        matrix: {
          rows: `select item from p8.matrix_results({{run.$id}}, 'book') where status = 'succeeded'`,
          concurrency: 1,
          template: { sql: effects.write('un{{item.item}}') },
        },
      },
    ]);
    expect(result.compensation).toBe('done');
    expect(await effects.of(server, result.id)).toEqual(['un200', 'un201']);
  });
});

describe('across child runs', () => {
  const undone = async (step, beside = []) => {
    const result = await run([...undoable('down', step), ...beside]);
    expect(result.status).toBe('failed');
    return (await effects.of(server, result.id)).includes('undown');
  };
  const writer = () =>
    workflowOf(
      server,
      [
        {
          id: 'a',
          sql: { write: true, statement: `insert into entities.effect (label) values ((1 / {{run.n}})::text)` },
        },
      ],
      { output: { n: 0 } },
    );

  test('a child that stopped part of the way is undone, unless it only read or has undone itself', async () => {
    const failingAfter = async (steps) => ({
      workflow: await workflowOf(server, [...steps, { id: 'stop', needs: ['a'], fail: 'no' }]),
    });
    expect(
      await undone({
        workflow: await workflowOf(server, [
          { id: 'a', rest: service.at('/status/500', { method: 'POST' }), retry: { attempts: 1 } },
        ]),
      }),
    ).toBe(true);
    expect(
      await undone({
        workflow: await workflowOf(server, [
          { id: 'a', ...(await failingAfter([{ id: 'a', sql: effects.write('a') }])) },
        ]),
      }),
    ).toBe(true);
    expect(await undone(await failingAfter([{ id: 'a', rest: service.at('/ok') }]))).toBe(false);
    expect(await undone(await failingAfter(undoable('a', { sql: effects.write('a') })))).toBe(false);
  });

  test("a matrix of children is undone when a sibling's failure or a later repetition cuts it short", async () => {
    const template = { workflow: await writer(), input: { n: '{{item}}' } };
    expect(await undone({ matrix: { rows: [0, 1], template } })).toBe(true);
    expect(await undone({ matrix: { rows: [0], template } })).toBe(false);
    expect(await undone({ matrix: { rows: [1], template: { ...template, repeat: { while: 'true' } } } })).toBe(true);
    for (const length of [2, 3, 4, 5]) {
      const chain = Array.from({ length }, (_, n) => ({ id: `s${n}`, needs: n ? [`s${n - 1}`] : [], sql: 'select 1' }));
      expect(
        await undone({ matrix: { rows: [1], template } }, [
          ...chain,
          { id: 'stop', needs: [`s${length - 1}`], fail: 'no' },
        ]),
      ).toBe(true);
    }
  });

  test("a child's undoing is its parent's, so /retry cannot repeat the child", async () => {
    const saga = await workflowOf(server, [
      { id: 'charge', rest: service.at('/ok/charge'), compensate_with: 'refund' },
      { id: 'refund', rest: service.at('/status/400') },
      { id: 'stop', needs: ['charge'], fail: 'no' },
    ]);
    const result = await run([{ id: 'down', workflow: saga }]);
    expect(result.compensation).toBe('failed');
    expect((await server.post(`/v1/runs/${result.id}/retry`)).status).toBe(409);
  });

  test('a repetition that cancels a grandchild as it ends is followed by one more', async () => {
    const leaf = await workflowOf(server, [
      { id: 'stop', when: '{{run.fails}}', fail: 'no' },
      { id: 'go', signal: true },
    ]);
    const matrix = { rows: [false, true], template: { workflow: leaf, input: { fails: '{{item}}' } } };
    const steps = [
      { id: 'add', sql: 'select {{run.n}} + 1 as n' },
      { id: 'each', needs: ['add'], matrix, continue_on: 'failed' },
    ];
    const child = await workflowOf(server, steps, { output: '{{steps.add.result.0}}' });
    const result = await run([{ id: 'loop', workflow: child, input: { n: 0 }, repeat: { while: '{{result.n}} < 3' } }]);
    expect(result.output).toEqual({ n: 3 });
    expect((await server.get(`/v1/runs?parent=${result.id}`)).body.items).toHaveLength(3);
  });
});

test("a worker's failure is undone when it says that its outcome is unknown", async () => {
  const { id } = await start(undoable('job', { work: true, queue: 'unsure' }));
  const [{ lease }] = await eventually(async () => {
    const { items } = (await server.post('/v1/leases', { queue: 'unsure' })).body;
    expect(items).toHaveLength(1);
    return items;
  });
  await server.post(`/v1/leases/${lease}/fail`, { terminal: true, uncertain: true });
  expect((await server.finished(id)).compensation).toBe('done');
});

describe('cancellation', () => {
  test('aborts a call in flight, and undoes it once it has stopped', async () => {
    const { id } = await start(undoable('slow', { rest: service.at('/hang/cancelled'), timeout: '10m' }));
    await service.called('/hang/cancelled');
    const result = await cancel(id);
    expect(result).toMatchObject({ status: 'cancelled', compensation: 'done' });
    expect(statuses(result)).toEqual({ slow: 'cancelled', unslow: 'succeeded' });
    expect(await cancel(id)).toEqual(result);
  });

  test("holds an undo back until a worker's attempt has ended, and gives it the late result", async () => {
    const { id } = await start([
      { id: 'job', work: true, queue: 'late', compensate_with: 'unjob' },
      { id: 'unjob', sql: effects.write('un{{steps.job.result}}') },
    ]);
    await untilStep(server, id, 'job', 'pending');
    const [{ lease }] = (await server.post('/v1/leases', { queue: 'late' })).body.items;
    expect((await server.post(`/v1/runs/${id}/cancel`)).body).toMatchObject({
      status: 'cancelled',
      compensation: 'running',
    });
    expect((await server.post(`/v1/leases/${lease}/complete`, { result: 'booking-7' })).status).toBe(409);
    expect(statuses(await server.finished(id))).toEqual({ job: 'cancelled', unjob: 'succeeded' });
    expect(await effects.of(server, id)).toEqual(['unbooking-7']);
  });

  test('undoes children before their parent', async () => {
    const undo = (name) => ({ id: 'undo', rest: service.at(`/ok/family/${name}`) });
    const level = (name, action) =>
      workflowOf(server, [
        { id: 'do', sql: 'select 1', compensate_with: 'undo' },
        undo(name),
        { id: 'down', needs: ['do'], ...action },
      ]);
    const grandchild = await level('grandchild', { rest: service.at('/hang/family') });
    const { id } = await server.start(
      await level('parent', { workflow: await level('child', { workflow: grandchild }) }),
    );
    await service.called('/hang/family');
    expect((await cancel(id)).compensation).toBe('done');
    expect(service.calls('/ok/family').map(({ path }) => path.split('/').at(-1))).toEqual([
      'grandchild',
      'child',
      'parent',
    ]);
  });

  test('of a finished run is refused', async () => {
    const { id } = await run([{ id: 'a', sql: 'select 1' }]);
    expect((await server.post(`/v1/runs/${id}/cancel`)).status).toBe(409);
  });
});
