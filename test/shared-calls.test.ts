// Calls that are made in one turn of the event loop share a statement, so each test makes its calls without waiting.
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { connectAdmin } from '../packages/database/postgres.ts';
import { onPostgres } from './support/database.ts';
import { linkedLogin } from './support/logins.ts';
import { eventually, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

const server = await startServer();
afterAll(() => server.close());
const { engine } = server;
const users = [await server.user('acme', 'ann'), await server.user('acme', 'bob'), await server.user('rival', 'eve')];
const [ann, bob] = users;
const BRIEF = { steps: false };
const WAIT = [{ id: 'pause', timer: '1h' }];

const start = (user, name, more = {}) =>
  engine.start(user.id, { kind: 'workflow', name, input: { rows: [1] }, ...more });
const runsOf = (name) =>
  server.admin('select id, owner_id, xmin::text from p8_core.runs where workflow = $1 order by id', [name]);

/** A workflow whose first start has shown whether it is quick. */
async function knownWorkflow(steps = WAIT) {
  const name = await workflowOf(server, steps);
  await start(ann, name, { idempotencyKey: 'first' });
  return name;
}

test('starts share a commit, and each run is its own caller’s', async () => {
  const name = await knownWorkflow();
  const started = await Promise.all(users.map((user) => start(user, name)));
  const [, ...runs] = await runsOf(name);
  expect(runs).toEqual(users.map((user, n) => ({ id: started[n].id, owner_id: user.id, xmin: runs[0].xmin })));
});

test.each([
  ['a matrix', [{ id: 'each', matrix: { rows: '{{run.rows}}', template: { timer: '1h' } } }]],
  ['many steps', Array.from({ length: 30 }, (_, n) => ({ id: `s${n}`, timer: '1h' }))],
])('starts that reach %s go alone', async (_, steps) => {
  const name = await knownWorkflow(steps);
  await Promise.all(users.map((user) => start(user, name)));
  expect(new Set((await runsOf(name)).map(({ xmin }) => xmin)).size).toBe(4);
});

test('reads share a statement, each under its own caller’s policies', async () => {
  const name = await knownWorkflow();
  const ids = (await Promise.all(users.map((user) => start(user, name)))).map(({ id }) => id);
  const query = vi.spyOn(engine.database.driver, 'query');
  onTestFinished(() => query.mockRestore());
  const own = await Promise.all(users.map((user, n) => engine.wait(user.id, ids[n], 0, BRIEF)));
  expect(own.map(({ id }) => id)).toEqual(ids);
  expect(query.mock.calls.filter(([sql]) => sql.includes('get_run'))).toHaveLength(1);

  const anns = await Promise.allSettled(users.map((user) => engine.wait(user.id, ids[0], 0, BRIEF)));
  const hidden = { reason: { kind: 'not_found' } };
  expect(anns).toMatchObject([{ value: { id: ids[0] } }, hidden, hidden]);
});

test('a start that is refused costs the others nothing, and none is made twice', async () => {
  const name = await knownWorkflow();
  const viewer = await server.user('acme', 'val', ['viewer']);
  const outcomes = await Promise.allSettled([ann, viewer, bob].map((user) => start(user, name)));
  expect(outcomes).toMatchObject([{ status: 'fulfilled' }, { reason: { kind: 'forbidden' } }, { status: 'fulfilled' }]);
  expect((await runsOf(name)).map((run) => run.owner_id).sort()).toEqual([ann.id, ann.id, bob.id].sort());
});

test('more calls than a statement takes are all made', async () => {
  const name = await knownWorkflow();
  const started = await Promise.all(Array.from({ length: 40 }, (_, n) => start(users[n % 3], name, { input: { n } })));
  const runs = await Promise.all(started.map(({ id }, n) => engine.wait(users[n % 3].id, id, 0, BRIEF)));
  expect(runs.map(({ input }) => input.n)).toEqual([...runs.keys()]);
});

test('SQL that a new version begins with runs in no shared transaction', async () => {
  const name = await knownWorkflow();
  await server.apply({ kind: 'workflow', name, steps: [{ id: 'who', sql: 'select p8.user_id() as who' }] });
  const started = await Promise.all(users.map((user) => start(user, name)));
  expect(started.map(({ progress }) => progress.unfinished)).toEqual(started.map(({ id }) => [id]));
  const runs = await Promise.all(users.map((user, n) => user.finished(started[n].id)));
  expect(runs.map(({ output }) => output[0].who)).toEqual(users.map(({ id }) => id));
});

test.runIf(onPostgres)('a start that waits for a lock holds up no other', async () => {
  const name = await knownWorkflow();
  const login = await linkedLogin(server, 'acme', 'ann');
  onTestFinished(() => login.end());
  await login.query('begin');
  const { rows } = await login.query(`select p8.start_workflow($1, '{"rows": [1]}', 'taken') as id`, [name]);

  const [held, free] = [ann, bob].map((user) => start(user, name, { idempotencyKey: 'taken' }));
  expect(await free).toMatchObject({ created: true });
  await login.query('commit');
  expect(await held).toMatchObject({ id: rows[0].id, created: false });
});

test.runIf(onPostgres)('a lock that a shared start meets costs its step no attempt', async () => {
  const name = await knownWorkflow([{ id: 'pause', timer: '1ms', retry: { attempts: 1 } }]);
  const admin = await connectAdmin(server.databaseUrl);
  onTestFinished(() => admin.close());
  await admin.script('begin; lock table p8_core.open_steps in share mode');
  const query = vi.spyOn(engine.database.driver, 'query');
  onTestFinished(() => query.mockRestore());
  const starting = Promise.all(users.map((user) => start(user, name)));
  await eventually(() => expect(query.mock.calls.filter(([sql]) => sql.includes('start_and_read'))).toHaveLength(4));
  await admin.script('commit');
  const runs = await Promise.all((await starting).map(({ id }, n) => users[n].finished(id)));
  expect(runs).toMatchObject(Array(3).fill({ status: 'succeeded' }));
});
