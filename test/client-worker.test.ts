import { afterAll, describe, expect, test, vi } from 'vitest';
import { connect, TerminalError } from '../packages/client/index.ts';
import { startServer } from './support/server.ts';

const { url, key, close } = await startServer();
afterAll(() => close());
const p8 = connect({ url, key });
const workerKey = (await p8.users.create({ name: 'mill', roles: ['worker'] })).key;
const mill = connect({ url, key: workerKey });
const until = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });
const aborted = (signal) => new Promise((done) => signal.addEventListener('abort', done));

describe('a worker', () => {
  async function work(queue, more = {}) {
    const step = { id: 'w', work: true, queue, input: { n: '{{run.n ?? 0}}' }, ...more };
    await p8.apply({ kind: 'workflow', name: queue, steps: [step] });
    return p8.workflow(queue);
  }

  test('takes as many steps at once as it may, and finishes them before it stops', async () => {
    const double = await work('double');
    const runs = await Promise.all([1, 2, 3].map((n) => double.start({ n })));
    const held = [];
    const worker = mill.worker('double', ({ n }) => new Promise((done) => held.push(() => done(n * 2))), {
      concurrency: 2,
    });
    await until(() => expect(held).toHaveLength(2));
    held[0]();
    await until(() => expect(held).toHaveLength(3));
    const stopped = worker.stop();
    for (const release of held) release();
    await stopped;
    expect(await Promise.all(runs.map(async ({ id }) => (await p8.runs.get(id)).steps[0].result))).toEqual([2, 4, 6]);
  });

  test('is given another attempt, unless its error is terminal', async () => {
    const flaky = await work('flaky', { retry: { attempts: 5, backoff: '10ms' } });
    let calls = 0;
    const worker = mill.worker('flaky', () => {
      if (++calls < 3) throw calls === 1 ? new Error('busy') : new TerminalError('bad image');
    });
    const { id, steps } = await flaky.run();
    expect(steps).toMatchObject([{ status: 'failed', attempts: 2, error: expect.stringContaining('bad image') }]);
    await p8.runs.retry(id);
    expect((await p8.runs.wait(id)).status).toBe('succeeded');
    await worker.stop();
  });

  test('hears of a cancellation through its heartbeats', async () => {
    const { id } = await (await work('slow')).start();
    let signal;
    const worker = mill.worker('slow', (_input, context) => {
      signal = context.signal;
      return aborted(signal);
    });
    await until(() => expect(signal).toBeDefined());
    await p8.runs.cancel(id);
    await until(() => expect(signal.reason.status).toBe(409));
    await worker.stop();
  });

  test('outlives an absent server, and gives up a lease that it could not renew', async () => {
    const away = await work('away', { timeout: '3s', retry: { backoff: '10ms' } });
    let down = true;
    const onError = vi.fn(() => {
      if (reasons.length > 0 || !working) down = false;
    });
    const reasons = [];
    let working = false;
    const cut = connect({
      url,
      key: workerKey,
      fetch: (request) => (down ? Promise.reject(new TypeError('down')) : fetch(request)),
    });
    async function handler(_input, { attempt, signal }) {
      if (attempt > 1) return 'second';
      [down, working] = [true, true];
      await aborted(signal);
      reasons.push(signal.reason.message);
      return 'partial';
    }
    const worker = cut.worker('away', handler, { onError });
    expect((await away.run()).steps).toMatchObject([{ result: 'second', attempts: 2 }]);
    expect(reasons).toEqual(['the lease ran out']);
    await worker.stop();
  });

  test('hands back a step that outlasts its grace', async () => {
    const { id } = await (await work('stuck')).start();
    const handler = vi.fn(() => new Promise(() => {}));
    const worker = mill.worker('stuck', handler, { graceSeconds: 0 });
    await until(() => expect(handler).toHaveBeenCalled());
    await worker.stop();
    expect(handler.mock.calls[0][1].signal.aborted).toBe(true);
    expect((await p8.runs.get(id)).steps[0].error).toContain('the worker stopped');
  });

  test('stops when its key is refused', async () => {
    await expect(connect({ url, key: 'p8_wrong' }).worker('any', () => {}).done).rejects.toMatchObject({ status: 401 });
  });
});
