// Results that reach the database in one call, sent as a runner sends them.
import { afterAll, expect, test } from 'vitest';
import { statuses, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

const server = await startServer();
afterAll(() => server.close());
const { database } = server.engine;
const ann = await server.user('acme', 'ann');

const rest = { url: 'http://127.0.0.1:1/never' };
const allowance = { claims: 100, seconds: 900, lease_seconds: 600 };
const [SUCCESS, FAILURE] = [{ status: 'succeeded' }, { status: 'failed', error: 'no' }];
const calls = (...ids) => ids.map((id) => ({ id, rest }));
const matrix = (id) => ({ id, matrix: { rows: '{{run.list}}', template: { rest } } });

/** Starts a run, and takes the leases of its first calls. */
async function claim(steps) {
  const args = { kind: 'workflow', name: await workflowOf(server, steps), input: { list: [1, 2] }, allowance };
  const { id, progress } = await database.as(ann.id).call('start_run', args);
  const on = (step, report, index = 0) => {
    const { attempts } = progress.claims.find(({ name }) => name === step);
    return { root_id: id, lease: attempts[index].lease, ...report };
  };
  return { id, on };
}

/** Gives each attempt that the reports led to. */
async function record(...reports) {
  const { progress } = await database.call('record', { reports, allowance, wait: false });
  return progress.claims.flatMap(({ name, attempts }) => attempts.map(({ attempt }) => `${name} ${attempt}`));
}

test('a failure ends its run, and drops a failure beside it, but keeps a success', async () => {
  const { id, on } = await claim([...calls('a', 'b', 'c'), { id: 'after', needs: ['c'], rest }]);
  expect(await record(on('b', FAILURE), on('a', FAILURE), on('c', { ...SUCCESS, result: 7 }))).toEqual([]);
  const run = await ann.finished(id);
  expect(statuses(run)).toEqual({ a: 'failed', b: 'cancelled', c: 'succeeded', after: 'skipped' });
  expect(run.steps[2]).toMatchObject({ result: 7, attempts: 1 });
});

test.each([
  ['a call', { id: 'c', rest }, [SUCCESS]],
  ['a call that may fail', { id: 'c', rest, continue_on: 'failed' }, [FAILURE]],
  ['a matrix', matrix('c'), [SUCCESS, SUCCESS]],
])('a join starts once when its needs end together, one of them %s', async (_, third, endings) => {
  const { on } = await claim([...calls('a', 'b'), third, { id: 'join', needs: ['a', 'b', 'c'], rest }]);
  const reports = [on('a', SUCCESS), on('b', SUCCESS), ...endings.map((ending, index) => on('c', ending, index))];
  expect(await record(...reports)).toEqual(['join 1']);
});

test('each run goes on from its own result', async () => {
  const steps = [...calls('a'), { id: 'b', needs: ['a'], rest }];
  const runs = [await claim(steps), await claim(steps)];
  expect(await record(...runs.map(({ on }, result) => on('a', { ...SUCCESS, result })))).toEqual(['b 1', 'b 1']);
  for (const [result, { id }] of runs.entries()) {
    expect((await ann.get(`/v1/runs/${id}`)).body.steps[0]).toMatchObject({ status: 'succeeded', result });
  }
});

test('a report that is sent again counts once', async () => {
  const { id, on } = await claim([matrix('each')]);
  await record(on('each', SUCCESS));
  await record(on('each', SUCCESS));
  expect((await ann.get(`/v1/runs/${id}`)).body.status).toBe('running');
  await record(on('each', SUCCESS, 1));
  expect((await ann.finished(id)).steps[0].result).toEqual({ total: 2, succeeded: 2, failed: 0 });
});

test("a report is taken only under its own root's lock", async () => {
  const [{ id, on }, other] = [await claim(calls('a')), await claim(calls('a'))];
  for (const report of [SUCCESS, FAILURE]) await record(on('a', { ...report, root_id: other.id }));
  expect(statuses((await ann.get(`/v1/runs/${id}`)).body)).toEqual({ a: 'running' });
});
