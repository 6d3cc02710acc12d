import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startService } from './support/http-service.ts';
import { effects, eventually, startObedientService, stepOf, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

let server;
let service;
beforeAll(async () => {
  [server, service] = await Promise.all([startServer(), startObedientService()]);
  await server.apply(effects.definition);
});
afterAll(() => Promise.all([server.close(), service.close()]));

const run = async (steps, input?) => server.run(await workflowOf(server, steps), input);
const gather = {
  id: 'gather',
  needs: ['each'],
  sql: `select index, item, status, result from p8.matrix_results({{run.$id}}, 'each')`,
};
const children = async (runId) => (await server.get(`/v1/runs/${runId}/steps/each/items`)).body.items;

describe('a matrix', () => {
  test('runs a child for each row, and a later step reads their results in order', async () => {
    const result = await run([
      {
        id: 'each',
        matrix: { rows: 'select n from generate_series(1, 120) n', template: { rest: service.at('/ok/{{item.n}}') } },
      },
      gather,
    ]);
    expect(stepOf(result, 'each').result).toEqual({ total: 120, succeeded: 120, failed: 0 });
    expect(result.output).toEqual(
      Array.from({ length: 120 }, (_, index) => ({
        index,
        item: { n: index + 1 },
        status: 'succeeded',
        result: { path: `/ok/${index + 1}` },
      })),
    );
  });

  test('runs SQL children exactly once each, and skips those whose `when` is false', async () => {
    const rows = Array.from({ length: 260 }, (_, n) => n);
    const template = { when: '{{item}} % 2 = 0', sql: effects.write('{{item.$index}}') };
    const result = await run([{ id: 'each', matrix: { rows: '{{run.rows}}', template } }], { rows });
    expect(result.output).toEqual({ total: 260, succeeded: 130, failed: 0 });
    expect((await effects.of(server, result.id)).map(Number).sort((a, b) => a - b)).toEqual(
      rows.filter((n) => n % 2 === 0),
    );
  });

  test('with no rows succeeds', async () => {
    const result = await run([{ id: 'each', matrix: { rows: 'select 1 where false', template: { fail: 'never' } } }]);
    expect(result.output).toEqual({ total: 0, succeeded: 0, failed: 0 });
  });

  test('over max_fanout fails before any child starts', async () => {
    const template = { sql: effects.write('child') };
    const result = await run([
      { id: 'each', matrix: { rows: 'select generate_series(1, 4)', max_fanout: 3, template } },
    ]);
    expect(result.error).toContain('max_fanout of 3');
    expect(await effects.of(server, result.id)).toEqual([]);
  });

  test('keeps within its concurrency', async () => {
    let inFlight = 0;
    let most = 0;
    const counting = await startService(async () => {
      most = Math.max(most, ++inFlight);
      await new Promise((resolve) => setTimeout(resolve, 20));
      inFlight--;
      return { json: {} };
    });
    const matrix = { rows: 'select generate_series(1, 20)', concurrency: 3, template: { rest: { url: counting.url } } };
    expect((await run([{ id: 'each', matrix }])).output.succeeded).toBe(20);
    expect(most).toBeLessThanOrEqual(3);
    await counting.close();
  });

  test.each([
    [0.75, 'succeeded'],
    [0.76, 'failed'],
  ])('with one failure in four and min_success %f has %s', async (min_success, status) => {
    const matrix = { rows: [1, 0, 1, 1], min_success, template: { sql: 'select 1 / {{item}}' } };
    expect((await run([{ id: 'each', matrix }])).status).toBe(status);
  });

  test('leaves skipped children out of min_success', async () => {
    const template = { when: '{{item}} < 2', sql: 'select 1 / {{item}}' };
    const statusOf = async (rows) => (await run([{ id: 'each', matrix: { rows, min_success: 0.5, template } }])).status;
    expect([await statusOf([0, 0, 2, 2]), await statusOf([0, 1, 2, 2])]).toEqual(['failed', 'succeeded']);
  });

  test('closes the other children when one fails for good, and nothing revives the run', async () => {
    const template = { work: true, queue: 'closing', input: '{{item}}' };
    const { id } = await server.start(
      await workflowOf(server, [{ id: 'each', matrix: { rows: [0, 1, 2], template } }]),
    );
    await eventually(async () => expect(await children(id)).toHaveLength(3));
    const leases = (await server.post('/v1/leases', { queue: 'closing', limit: 3 })).body.items.sort(
      (a, b) => a.index - b.index,
    );
    await server.post(`/v1/leases/${leases[0].lease}/fail`, { error: 'broken', terminal: true });

    const failed = (await server.get(`/v1/runs/${id}`)).body;
    expect(failed).toMatchObject({ status: 'failed', error: 'step each: 1 of 3 children failed; item 0: broken' });
    expect((await children(id)).map(({ status }) => status)).toEqual(['failed', 'cancelled', 'cancelled']);
    expect((await server.post(`/v1/leases/${leases[1].lease}/complete`, { result: 1 })).status).toBe(409);
    expect((await server.get(`/v1/runs/${id}`)).body).toEqual(failed);
  });

  test('on /retry runs only the children that did not succeed', async () => {
    const template = { rest: service.at('/flaky/{{item.failures}}/retried/{{item.$index}}'), retry: { attempts: 1 } };
    const rows = [{ failures: 0 }, { failures: 1 }, { failures: 0 }];
    const { id } = await run([{ id: 'each', matrix: { rows, concurrency: 1, template } }]);
    expect((await server.post(`/v1/runs/${id}/retry?wait=50`)).body.output).toEqual({
      total: 3,
      succeeded: 3,
      failed: 0,
    });
    expect(service.requests.filter(({ path }) => path.includes('retried')).map(({ path }) => path.at(-1))).toEqual([
      '0',
      '1',
      '1',
      '2',
    ]);
  });

  test('takes timers, signals and workflows as its template', async () => {
    const double = await workflowOf(server, [{ id: 'a', sql: 'select {{run.n}} * 2 as n' }], {
      output: '{{steps.a.result.0.n}}',
    });
    const { id } = await server.start(
      await workflowOf(server, [
        { id: 'naps', matrix: { rows: ['10ms', 0.01], template: { timer: '{{item}}' } } },
        { id: 'votes', matrix: { rows: [0, 1], template: { signal: true } } },
        {
          id: 'each',
          needs: ['naps', 'votes'],
          matrix: { rows: [1, 2], template: { workflow: double, input: { n: '{{item}}' } } },
        },
        gather,
      ]),
    );
    for (const index of [0, 1])
      expect((await server.post(`/v1/runs/${id}/signals/votes?index=${index}`, {})).status).toBe(200);
    expect((await server.finished(id)).output.map(({ result }) => result)).toEqual([2, 4]);
  });
});

describe('a child workflow', () => {
  const counter = () =>
    workflowOf(server, [{ id: 'add', sql: 'select {{run.n}} + 1 as n' }], {
      output: { n: '{{steps.add.result.0.n}}' },
    });

  test('repeats on its own output while the condition holds', async () => {
    const repeat = { while: '{{result.n}} < 70', max: 70 };
    expect((await run([{ id: 'count', workflow: await counter(), input: { n: 0 }, repeat }])).output).toEqual({
      n: 70,
    });
  });

  test('fails rather than stop short at its max', async () => {
    const result = await run([
      { id: 'count', workflow: await counter(), input: { n: 0 }, repeat: { while: 'true', max: 3 } },
    ]);
    expect(result.error).toContain('max of 3');
    expect((await server.get(`/v1/runs?parent=${result.id}`)).body.items).toHaveLength(3);
  });

  test("fails its parent's step, and /retry goes on inside it", async () => {
    const child = await workflowOf(server, [
      { id: 'once', sql: effects.write('once') },
      { id: 'call', needs: ['once'], rest: service.at('/flaky/1/child'), retry: { attempts: 1 } },
    ]);
    const failed = await run([{ id: 'down', workflow: child }]);
    expect(failed.error).toContain(`step down: ${child} failed: step call:`);
    expect((await server.post(`/v1/runs/${failed.id}/retry?wait=50`)).body.status).toBe('succeeded');
    const { items } = (await server.get(`/v1/runs?parent=${failed.id}`)).body;
    expect(items).toHaveLength(1);
    expect(await effects.of(server, items[0].id)).toEqual(['once']);
  });

  test("is open only to a run's owner who may use it", async () => {
    const restricted = await workflowOf(server, [{ id: 'a', sql: 'select 1' }], { roles: ['admin'] });
    const parent = await workflowOf(server, [{ id: 'down', workflow: restricted }]);
    expect((await (await server.user('default', 'junior')).run(parent)).error).toContain('there is no workflow');
  });
});
