import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { setUpRoastery } from '../examples/roastery/set-up.ts';
import { bundleFiles } from '../packages/cli/bundle.ts';
import { cleanUp, p8 } from './support/process.ts';
import { eventually, moveClock, statuses, untilStep } from './support/runs.ts';
import { startServer } from './support/server.ts';

const DAY = 24 * 60 * 60;

let server;
let roastery;
let ann;
let sam;
let daysAhead = 0;

beforeAll(async () => {
  server = await startServer();
  roastery = await setUpRoastery(server);
  ann = await server.user('acme', 'ann', ['admin']);
  sam = await server.user('acme', 'sam', ['admin']);
});
afterAll(() => Promise.all([server.close(), roastery.close(), cleanUp()]));

function applyExample(name) {
  const { text } = bundleFiles([fileURLToPath(new URL(`../examples/workflows/${name}.yaml`, import.meta.url))]);
  return server.apply(text.replaceAll('http://127.0.0.1:8781', roastery.shopUrl));
}
function passDays(days) {
  daysAhead += days;
  return moveClock(server, daysAhead * DAY);
}
const command = async ({ url, key }, ...args) => (await p8(args, { env: { P8_URL: url, P8_KEY: key } })).stdout;

describe('the order saga', () => {
  beforeAll(() => applyExample('order-saga'));

  async function booksOf(order) {
    const entries = await (await fetch(`${roastery.shopUrl}/books`)).json();
    return entries.filter((entry) => entry.order === order).map(({ book }) => book);
  }
  async function untilSignOff(order) {
    const { id } = await ann.start('fulfil-order', { order });
    await untilStep(ann, id, 'sign_off', 'waiting');
    expect(await booksOf(order)).toEqual(['reservations', 'payments']);
    return id;
  }

  test('ships once another admin approves', async () => {
    const id = await untilSignOff(5012);
    expect(await command(ann, 'approvals')).toBe('No approvals.\n');
    expect(await command(sam, 'approvals')).toMatch(new RegExp(`\n${id} +fulfil-order +sign_off +\\S+Z +{.*KENYA-250`));
    await command(sam, 'signal', id, 'sign_off', '{"approved": true}');

    expect(await ann.finished(id)).toMatchObject({ output: { shipped: 5012 }, compensation: 'none' });
    expect(await booksOf(5012)).toEqual(['reservations', 'payments', 'shipments']);
  });

  test('is undone when it is refused', async () => {
    const id = await untilSignOff(5019);
    await sam.post(`/v1/runs/${id}/signals/sign_off`, { approved: false, reason: 'one bag is left' });

    const run = await ann.finished(id);
    expect(run).toMatchObject({ status: 'failed', compensation: 'done' });
    expect(run.error).toContain('Order 5019 was refused: one bag is left');
    expect(await booksOf(5019)).toEqual([]);
  });

  test('is undone when nobody answers in two days', async () => {
    const id = await untilSignOff(5023);
    await passDays(2);

    const run = await ann.finished(id);
    expect(run).toMatchObject({ status: 'failed', compensation: 'done' });
    expect(statuses(run)).toMatchObject({ sign_off: 'failed', ship: 'skipped' });
    expect(await booksOf(5023)).toEqual([]);
  });
});

test('the paginated API is read to its end, and a second import adds nothing', async () => {
  await applyExample('paginated-api');
  for (const _ of ['first', 'second']) {
    const run = await ann.run('import-reviews');
    expect(run).toMatchObject({ error: null, output: { pages: 3, reviews: 120, stars: 3.5 } });
    expect((await ann.get(`/v1/runs?parent=${run.id}`)).body.items).toHaveLength(3);
  }
});

test('p8 dead-letters lists a step whose worker went silent', async () => {
  await server.apply({ kind: 'workflow', name: 'grind', steps: [{ id: 'beans', work: true, retry: { attempts: 1 } }] });
  const { id } = await ann.start('grind');
  await eventually(async () => expect((await ann.post('/v1/leases')).body.items).toHaveLength(1));
  await passDays(1);
  await ann.finished(id);
  expect(await command(ann, 'dead-letters')).toMatch(new RegExp(`\n${id} +grind +beans +\\S+Z +yes +\\w`));
});

test("the nightly job counts each tenant's own tickets", async () => {
  const ticket = { name: 'T-1', customer: 'Ida', order_number: 5012, message: 'Late.', status: 'open' };
  await ann.post('/v1/entities/Ticket/records', [ticket, { ...ticket, name: 'T-2', status: 'answered' }]);
  const idle = await server.user('globex', 'gus');
  await applyExample('nightly-digest');
  // Two, since a day may have 25 hours. Only the latest night is caught up on.
  await passDays(2);

  for (const [user, open_tickets] of [
    [server, 3],
    [ann, 1],
    [idle, 0],
  ]) {
    const digests = async () => (await user.get('/v1/entities/Digest/records')).body.items;
    await eventually(async () =>
      expect(await digests()).toMatchObject([{ name: expect.stringMatching(/^\d{4}-\d\d-\d\d$/), open_tickets }]),
    );
  }
});

test("the evaluation's commands score each case, and keep each run's rows", async () => {
  const folder = fileURLToPath(new URL('../examples/evaluation', import.meta.url));
  await command(server, 'apply', `${folder}/evaluate.yaml`);
  await command(ann, 'load', 'EvalCase', `${folder}/cases.csv`);
  for (const _ of [1, 2]) {
    const { output, error } = JSON.parse(await command(ann, 'run', 'evaluate-shopkeeper', '--json'));
    expect(error).toBeNull();
    expect(output).toEqual({ cases: 4, passed: 3, failed: ['stock-by-name'] });
  }
  const query = 'select evaluation, avg(passed::int)::float8 as score from entities.eval_score group by 1 order by 1';
  const { rows } = JSON.parse(await command(ann, 'query', query, '--json'));
  expect(rows.map(({ score }) => score)).toEqual([0.75, 0.75]);
});
