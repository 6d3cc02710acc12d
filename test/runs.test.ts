import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  effects,
  eventually,
  moveClock,
  startObedientService,
  statuses,
  stepOf,
  untilStep,
  workflowOf,
} from './support/runs.ts';
import { startServer } from './support/server.ts';

let server;
let service;
beforeAll(async () => {
  [server, service] = await Promise.all([startServer(), startObedientService()]);
  await server.apply(effects.definition);
});
afterAll(() => Promise.all([server.close(), service.close()]));

const run = async (steps, input?, rest?) => server.run(await workflowOf(server, steps, rest), input);
const start = async (steps, input?) => server.start(await workflowOf(server, steps), input);
const quickly = { backoff: '10ms' };

describe('a DAG', () => {
  test('runs each step after all that it needs', async () => {
    const result = await run([
      {
        id: 'join',
        needs: ['left', 'right'],
        sql: 'select {{steps.left.result.0.n}} + {{steps.right.result.body.n}} as n',
      },
      { id: 'left', needs: ['top'], sql: 'select {{steps.top.result.0.n}} * 10 as n' },
      {
        id: 'right',
        needs: ['top'],
        rest: service.at('/ok', { method: 'POST', body: { n: '{{steps.top.result.0.n}}' } }),
      },
      { id: 'top', sql: 'select 2 as n' },
    ]);
    expect(result).toMatchObject({ status: 'succeeded', output: [{ n: 22 }], error: null, compensation: 'none' });
    expect(result.steps.map((step) => step.attempts)).toEqual([1, 1, 1, 1]);
  });

  test('of 1,000 steps commits at most 50 at a time', async () => {
    const steps = Array.from({ length: 999 }, (_, n) => ({ id: `s${n}`, sql: effects.write(n) }));
    const result = await run([...steps, { id: 'join', needs: steps.map(({ id }) => id), sql: 'select 1' }]);
    expect(result.status).toBe('succeeded');
    const [{ rows, most }] = await server.admin(
      `select sum(n) as rows, max(n) as most from (select count(*) as n from entities.effect where run = $1 group by created_at) t`,
      [result.id],
    );
    expect(Number(rows)).toBe(999);
    expect(Number(most)).toBeLessThanOrEqual(50);
  });

  test("rolls back a failed step's own writes, and keeps earlier ones", async () => {
    const half = `with w as (${effects.write('half').statement} returning 0 as n) select 1 / n from w`;
    const result = await run([
      { id: 'first', sql: effects.write('first') },
      { id: 'second', needs: ['first'], sql: { write: true, statement: half } },
      { id: 'third', needs: ['second'], sql: effects.write('third') },
    ]);
    expect(result).toMatchObject({ status: 'failed', error: 'step second: division by zero' });
    expect(statuses(result)).toEqual({ first: 'succeeded', second: 'failed', third: 'skipped' });
    expect(await effects.of(server, result.id)).toEqual(['first']);
  });

  test('makes no call beside a step that fails at once', async () => {
    const result = await run(
      [
        { id: 'call', rest: service.at('/ok/needless') },
        { id: 'guard', fail: 'no {{run.what}}' },
      ],
      { what: 'stock' },
    );
    expect(result.error).toBe('step guard: no stock');
    expect(service.calls('/ok/needless')).toEqual([]);
  });

  test('skips a step whose `when` is not true, and one whose needs were all skipped', async () => {
    const result = await run(
      [
        { id: 'no', when: '{{run.n}} > 5', rest: service.at('/ok/skipped') },
        { id: 'unknown', when: 'null', sql: 'select 1' },
        { id: 'yes', when: '{{run.n}} < 5', rest: service.at('/ok') },
        { id: 'after_none', needs: ['no', 'unknown'], sql: 'select 1' },
        { id: 'after_some', needs: ['no', 'yes'], sql: `select {{steps.no.result.path ?? 'nothing'}} as path` },
      ],
      { n: 1 },
    );
    expect(statuses(result)).toEqual({
      no: 'skipped',
      unknown: 'skipped',
      yes: 'succeeded',
      after_none: 'skipped',
      after_some: 'succeeded',
    });
    expect(result.output).toEqual({ after_none: null, after_some: [{ path: 'nothing' }] });
    expect(service.calls('/ok/skipped')).toEqual([]);
  });

  test('goes on from a failure with `continue_on`', async () => {
    const result = await run([
      { id: 'optional', rest: service.at('/status/404'), continue_on: 'failed' },
      { id: 'next', needs: ['optional'], save: { entity: 'Effect', records: [{ run: '{{run.$id}}', label: 'next' }] } },
    ]);
    expect(result).toMatchObject({ status: 'succeeded', output: { saved: 1 } });
    expect(stepOf(result, 'optional').status).toBe('failed');
    expect(await effects.of(server, result.id)).toEqual(['next']);
  });

  test('fails by name when its output has no value', async () => {
    const result = await run([{ id: 'a', sql: 'select 1 where false' }], {}, { output: '{{steps.a.result.0.n}}' });
    expect(result).toMatchObject({ status: 'failed', error: 'output: {{steps.a.result.0.n}} has no value' });
  });
});

describe('a start', () => {
  test('can leave the steps out of its reply', async () => {
    const name = await workflowOf(server, [{ id: 'a', sql: 'select 1 as n' }]);
    const { body } = await server.post(`/v1/workflows/${name}/runs?wait=50&steps=false`, {});
    expect(body).toMatchObject({ status: 'succeeded', output: [{ n: 1 }], steps: [] });
  });

  test('with one idempotency key makes one run, however many race', async () => {
    const name = await workflowOf(server, [{ id: 'a', sql: effects.write('once') }]);
    const send = (client, input) =>
      client.post(`/v1/workflows/${name}/runs`, { input }, { 'idempotency-key': 'order-1' });
    const replies = await Promise.all(Array.from({ length: 8 }, () => send(server, { n: 1 })));
    const [id, ...others] = new Set(replies.map(({ body }) => body.id));
    expect(others).toEqual([]);
    await server.finished(id);
    expect(await effects.of(server, id)).toEqual(['once']);

    expect((await send(server, { n: 2 })).status).toBe(409);
    expect((await send(await server.user('default', 'colleague'), { n: 1 })).body.id).not.toBe(id);
  });

  test("is checked against the current version's schema", async () => {
    const document = (type) => ({
      kind: 'workflow',
      name: 'checked',
      input: { type: 'object', properties: { n: { type } } },
      steps: [{ id: 'a', sql: 'select 1' }],
    });
    const send = (n) => server.post('/v1/workflows/checked/runs', { input: { n } });
    await server.apply(document('integer'));
    expect((await send(1)).status).toBe(201);
    expect((await send('one')).body.detail).toBe('input.n: must be integer');
    await server.apply(document('string'));
    expect((await send('one')).status).toBe(201);
    expect((await send(1)).body.detail).toBe('input.n: must be string');
    expect((await server.get('/v1/runs?workflow=checked')).body.items).toHaveLength(2);
  });

  test('from a step cannot recur for ever', async () => {
    const statement = `select p8.start_workflow('ouroboros')`;
    await server.apply({
      kind: 'workflow',
      name: 'ouroboros',
      steps: [{ id: 'again', sql: { write: true, statement } }],
    });
    await server.start('ouroboros');
    const failed = await eventually(async () => {
      const { items } = (await server.get('/v1/runs?workflow=ouroboros&limit=100')).body;
      expect(items[0].status).toBe('failed');
      return items;
    });
    expect(failed).toHaveLength(32);
    expect(failed[0].error).toContain('limit of 32');
  });
});

describe('the retry policy', () => {
  test('tries a passing failure again under one idempotency key', async () => {
    const result = await run([{ id: 'call', rest: service.at('/flaky/2/a'), retry: quickly }]);
    expect(stepOf(result, 'call')).toMatchObject({ status: 'succeeded', attempts: 3, error: null });
    expect(new Set(service.calls('/flaky/2/a').map(({ headers }) => headers['idempotency-key'])).size).toBe(1);
  });

  test.each([
    [503, 3],
    [429, 3],
    [404, 1],
  ])('gives a %i %i attempts', async (status, attempts) => {
    const result = await run([{ id: 'call', rest: service.at(`/status/${status}/policy`), retry: quickly }]);
    expect(stepOf(result, 'call')).toMatchObject({ status: 'failed', attempts });
    expect(service.calls(`/status/${status}/policy`)).toHaveLength(attempts);
  });

  test('covers timeouts and a broken output_schema', async () => {
    const result = await run([
      { id: 'slow', rest: service.at('/hang/slow'), timeout: '50ms', retry: quickly, continue_on: 'failed' },
      {
        id: 'odd',
        rest: service.at('/ok'),
        output_schema: { required: ['id'] },
        retry: quickly,
        continue_on: 'failed',
      },
    ]);
    expect(result.steps).toMatchObject([
      { attempts: 3, error: 'timed out after 0.05 s' },
      { attempts: 3, error: 'the result does not fit output_schema: id: is required' },
    ]);
  });

  test('backs off exponentially, up to max_backoff', async () => {
    const retry = { attempts: 9, backoff: '1h', max_backoff: '3h' };
    const { id } = await start([{ id: 'call', rest: service.at('/status/500/backoff'), retry }]);
    let ahead = 0;
    for (const [attempts, hours] of [
      [1, 1],
      [2, 2],
      [3, 3],
      [4, 3],
    ]) {
      const [{ seconds }] = await eventually(async () => {
        const rows = await server.admin(
          `select extract(epoch from due_at - p8_core.now()) as seconds from p8_core.open_steps
           where run_id = $1 and state = 'ready' and attempts = $2::int`,
          [id, String(attempts)],
        );
        expect(rows).toHaveLength(1);
        return rows;
      });
      expect(seconds / 3600 / hours).toSatisfy((ratio) => ratio > 0.95 && ratio <= 1.25);
      ahead += Number(seconds) + 60;
      await moveClock(server, ahead);
    }
    await server.post(`/v1/runs/${id}/cancel`);
    await moveClock(server, 0);
  });

  test('/retry goes on from the failed step and repeats nothing', async () => {
    const failed = await run([
      { id: 'first', sql: effects.write('first') },
      { id: 'call', needs: ['first'], rest: service.at('/flaky/1/again'), retry: { attempts: 1 } },
      { id: 'last', needs: ['call'], sql: effects.write('last') },
    ]);
    expect(failed.status).toBe('failed');
    const retried = (await server.post(`/v1/runs/${failed.id}/retry?wait=50`)).body;
    expect(retried).toMatchObject({ status: 'succeeded', error: null });
    expect(await effects.of(server, failed.id)).toEqual(['first', 'last']);
    expect((await server.post(`/v1/runs/${failed.id}/retry`)).status).toBe(409);
  });
});

test('a run ends on the version that it started on', async () => {
  const document = (word) => ({
    kind: 'workflow',
    name: 'edited',
    steps: [
      { id: 'go', signal: true },
      { id: 'say', needs: ['go'], sql: `select '${word}' as word` },
    ],
  });
  await server.apply(document('old'));
  const { id } = await server.start('edited');
  await untilStep(server, id, 'go', 'waiting');
  await server.apply(document('new'));
  await server.post(`/v1/runs/${id}/signals/go`, {});
  expect(await server.finished(id)).toMatchObject({ version: 1, output: [{ word: 'old' }] });
});
