import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { startLocalServer } from '../packages/cli/local-server.ts';
import { testDatabase } from './support/database.ts';
import { eventually, moveClock, startObedientService, statuses, untilStep, workflowOf } from './support/runs.ts';
import { clientFor, startServer } from './support/server.ts';

let server;
let service;
let worker;
beforeAll(async () => {
  [server, service] = await Promise.all([startServer(), startObedientService()]);
  worker = await server.user('default', 'worker', ['worker']);
});
afterEach(() => moveClock(server, 0));
afterAll(() => Promise.all([server.close(), service.close()]));

const start = async (steps, client = server) => client.start(await workflowOf(server, steps));
const DAY = 86_400;

describe('a timer', () => {
  test('waits for days with no process, and no less than it says', async () => {
    const { id } = await start([{ id: 'nap', timer: '7d' }]);
    expect((await untilStep(server, id, 'nap', 'waiting')).status).toBe('waiting');
    await moveClock(server, 7 * DAY - 600);
    await server.engine.deliver({ root_id: id });
    expect((await server.get(`/v1/runs/${id}`)).body.status).toBe('waiting');
    await moveClock(server, 7 * DAY);
    expect((await server.finished(id)).steps).toMatchObject([{ status: 'succeeded', result: null }]);
  });

  test('fails clearly on a value that is no duration', async () => {
    const result = await server.run(await workflowOf(server, [{ id: 'nap', timer: '{{run.wait}}' }]), { wait: 'soon' });
    expect(result.error).toContain('"soon" is not a duration');
    expect((await server.run(result.workflow, { wait: '999999d' })).error).toContain('limit of 3650d');
  });
});

describe('a signal', () => {
  test('that comes before its step waits is kept, and a second is refused', async () => {
    const { id } = await start([
      { id: 'first', signal: true },
      { id: 'second', needs: ['first'], signal: true },
    ]);
    expect((await server.post(`/v1/runs/${id}/signals/second`, { early: true })).status).toBe(200);
    expect((await server.post(`/v1/runs/${id}/signals/second`, { early: false })).status).toBe(409);
    expect((await server.post(`/v1/runs/${id}/signals/third`, {})).status).toBe(404);
    await server.post(`/v1/runs/${id}/signals/first`, {});
    expect((await server.finished(id)).output).toEqual({ early: true });
  });

  test('that does not come in time fails its step', async () => {
    const { id } = await start([{ id: 'go', signal: true, timeout: '2d' }]);
    await untilStep(server, id, 'go', 'waiting');
    await moveClock(server, 2 * DAY);
    expect((await server.finished(id)).error).toContain('timed out');
    expect((await server.post(`/v1/runs/${id}/signals/go`, {})).status).toBe(409);
  });

  test('that does not fit output_schema is refused, and can be sent again', async () => {
    const { id } = await start([{ id: 'go', signal: true, output_schema: { type: 'object', required: ['approved'] } }]);
    expect((await server.post(`/v1/runs/${id}/signals/go`, {})).body.detail).toContain('approved: is required');
    await server.post(`/v1/runs/${id}/signals/go`, { approved: true });
    expect((await server.finished(id)).output).toEqual({ approved: true });
  });

  test('with approvers comes only from one of them in the tenant, and never from the owner', async () => {
    await server.put('/v1/roles/supervisor', { permissions: ['data.read'] });
    const owner = await server.user('acme', 'owner', ['member', 'supervisor']);
    const { id } = await start([{ id: 'go', signal: true, approvers: ['supervisor'] }], owner);
    await untilStep(owner, id, 'go', 'waiting');
    const answer = async (client) => (await client.post(`/v1/runs/${id}/signals/go`, {})).status;
    const listed = async (client) => (await client.get('/v1/approvals')).body.items.map(({ run, step }) => [run, step]);

    const others = [
      [owner, 403],
      [await server.user('acme', 'admin', ['admin']), 403],
      [await server.user('acme', 'member'), 404],
      [await server.user('rival', 'supervisor', ['supervisor']), 404],
    ];
    for (const [client, status] of others) {
      expect(await listed(client)).toEqual([]);
      expect(await answer(client)).toBe(status);
    }
    const supervisor = await server.user('acme', 'supervisor', ['supervisor']);
    expect(await listed(supervisor)).toEqual([[id, 'go']]);
    expect(await answer(supervisor)).toBe(200);
    expect((await owner.finished(id)).status).toBe('succeeded');
  });
});

describe('a work step', () => {
  const claim = (queue, limit = 1) =>
    eventually(async () => {
      const { items } = (await worker.post('/v1/leases', { queue, limit })).body;
      expect(items).not.toEqual([]);
      return items;
    });
  const tell = (item, action, body = {}) => worker.post(`/v1/leases/${item.lease}/${action}`, body);

  test('goes to one worker of its own tenant, and only to a worker', async () => {
    const { id } = await start([{ id: 'job', work: true, queue: 'one', input: { size: 3 } }]);
    await untilStep(server, id, 'job', 'pending');
    expect(
      (await (await server.user('rival', 'worker', ['worker'])).post('/v1/leases', { queue: 'one' })).body.items,
    ).toEqual([]);
    expect((await (await server.user('default', 'member')).post('/v1/leases', { queue: 'one' })).status).toBe(403);

    const replies = await Promise.all(Array.from({ length: 6 }, () => worker.post('/v1/leases', { queue: 'one' })));
    const items = replies.flatMap(({ body }) => body.items);
    expect(items).toMatchObject([{ input: { size: 3 }, attempt: 1 }]);
    expect((await tell(items[0], 'complete', { result: 'done' })).status).toBe(200);
    expect((await server.finished(id)).output).toBe('done');
    expect((await worker.get(`/v1/runs/${id}`)).status).toBe(404);
  });

  test('refuses the late result of a 10 s handler with a 5 s lease, and both attempts carry one key', async () => {
    const { id } = await start([{ id: 'job', work: true, queue: 'slow', timeout: '5s' }]);
    const [first] = await claim('slow');
    await moveClock(server, 10);
    expect((await tell(first, 'complete', { result: 'late' })).status).toBe(409);
    const [second] = await claim('slow');
    expect(second).toMatchObject({ attempt: 2, idempotency_key: first.idempotency_key });
    expect((await tell(first, 'complete', { result: 'late' })).status).toBe(409);
    expect((await tell(first, 'heartbeat')).status).toBe(409);
    await tell(second, 'complete', { result: 'in time' });
    expect((await server.finished(id)).output).toBe('in time');
  });

  test('is kept by heartbeats', async () => {
    const { id } = await start([{ id: 'job', work: true, queue: 'beating', timeout: '100s' }]);
    const [item] = await claim('beating');
    for (const seconds of [60, 120, 180]) {
      await moveClock(server, seconds);
      expect((await tell(item, 'heartbeat')).status).toBe(200);
    }
    await tell(item, 'complete');
    expect((await server.finished(id)).steps).toMatchObject([{ status: 'succeeded', attempts: 1 }]);
  });

  test('goes on after its worker is killed, and frees its concurrency slot', async () => {
    const template = { work: true, queue: 'slots', input: '{{item}}', retry: { attempts: 1 } };
    const { id } = await start([
      { id: 'each', matrix: { rows: ['a', 'b'], concurrency: 1, min_success: 0.5, template } },
    ]);
    expect(await claim('slots', 5)).toMatchObject([{ input: 'a' }]);
    await moveClock(server, 31);
    const items = await claim('slots', 5);
    expect(items).toMatchObject([{ input: 'b' }]);
    await tell(items[0], 'complete');
    expect((await server.finished(id)).output).toEqual({ total: 2, succeeded: 1, failed: 1 });
  });

  test('is retried after a failure or a result that does not fit, unless the failure is terminal', async () => {
    const retry = { attempts: 9, backoff: '1ms' };
    const { id } = await start([
      { id: 'job', work: true, queue: 'failing', retry, output_schema: { type: 'integer' } },
    ]);
    await tell((await claim('failing'))[0], 'fail', { error: 'for now' });
    expect((await tell((await claim('failing'))[0], 'complete', { result: 'x' })).body.detail).toContain(
      'must be integer',
    );
    await tell((await claim('failing'))[0], 'fail', { error: 'for good\0', terminal: true });
    expect((await server.finished(id)).steps).toMatchObject([
      { status: 'failed', attempts: 3, error: 'for good\uFFFD' },
    ]);
  });

  test('that died is listed, until its run is retried', async () => {
    const { id } = await start([{ id: 'job', work: true, queue: 'dying', retry: { attempts: 1 } }]);
    await claim('dying');
    await moveClock(server, 31);
    await server.finished(id);
    const listed = async (client) => (await client.get('/v1/dead-letters')).body.items.filter(({ run }) => run === id);
    expect(await listed(server)).toMatchObject([{ step: 'job', error: expect.stringContaining('worker died') }]);
    expect(await listed(await server.user('default', 'bystander'))).toEqual([]);
    await server.post(`/v1/runs/${id}/retry`);
    expect(await listed(server)).toEqual([]);
  });
});

describe('a rate limit', () => {
  const limited = (rate_key, path) => ({ rest: service.at(path), rate_key });

  test('lets through only what its rate allows, for each tenant or for all', async () => {
    await server.apply([
      { kind: 'rate_limit', name: 'each', per_second: 0.001, scope: 'tenant' },
      { kind: 'rate_limit', name: 'all', per_second: 0.001, scope: 'deployment' },
    ]);
    const name = await workflowOf(server, [
      { id: 'each', ...limited('each', '/ok/rate/each') },
      { id: 'all', ...limited('all', '/ok/rate/all') },
    ]);
    const other = await server.user('other', 'user');
    const runs = [];
    for (const client of [server, server, other]) {
      const { id } = await client.start(name);
      await server.engine.deliver({ root_id: id });
      runs.push(statuses((await client.get(`/v1/runs/${id}`)).body));
    }
    expect(runs).toEqual([
      { each: 'succeeded', all: 'succeeded' },
      { each: 'pending', all: 'pending' },
      { each: 'succeeded', all: 'pending' },
    ]);
    await moveClock(server, 1100);
    await service.called('/ok/rate/each', 3);
    await service.called('/ok/rate/all', 2);
  });

  test('spreads a fan-out, using no attempts', async () => {
    await server.apply({ kind: 'rate_limit', name: 'paced', per_second: 10 });
    const template = { ...limited('paced', '/ok/paced'), retry: { attempts: 1 } };
    const { id } = await start([{ id: 'each', matrix: { rows: 'select generate_series(1, 31)', template } }]);
    const { output, created_at, finished_at } = await server.finished(id);
    expect(output.succeeded).toBe(31);
    expect(Date.parse(finished_at) - Date.parse(created_at)).toBeGreaterThanOrEqual(2990);
  });
});

test('after a restart, cancelling a parent reaches a grandchild that waits', async () => {
  const { url: databaseUrl, dataDir } = await testDatabase();
  const open = () => startLocalServer({ port: 0, dataDir, databaseUrl, env: {} });
  const first = await open();
  const before = clientFor(first);
  const grandchild = await workflowOf(before, [{ id: 'go', signal: true }]);
  const child = await workflowOf(before, [{ id: 'down', workflow: grandchild }]);
  const { id } = await before.start(await workflowOf(before, [{ id: 'down', workflow: child }]));
  await eventually(async () => expect((await before.get(`/v1/runs/${id}`)).body.status).toBe('waiting'));
  await first.close();

  const second = await open();
  await clientFor(second).post(`/v1/runs/${id}/cancel`);
  expect(await second.admin('select status from p8_core.runs')).toEqual(Array(3).fill({ status: 'cancelled' }));
  await second.close();
});
