import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { describeOnPostgres } from './support/database.ts';
import { ask, GRAPH_ENTITIES, link, newTeam, save } from './support/graphs.ts';
import { linkedLogin } from './support/logins.ts';
import { eventually, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

let server;
let tenant;
let ann;
let bob;
beforeAll(async () => {
  server = await startServer();
  await server.put('/v1/roles/auditor', { permissions: ['data.read'] });
  await server.apply(GRAPH_ENTITIES);
});
beforeEach(async () => {
  ({ tenant, ann, bob } = await newTeam(server));
});
afterAll(() => server.close());

const asText = ({ from, relation, to }) => `${from} ${relation} ${to}`;
const listed = async (user, query = '') => (await user.get(`/v1/edges${query}`)).body.items.map(asText).sort();
const around = async (user, name) => (await ask(user, `GRAPH "${name}"`)).rows.map((row) => row.name);

async function deleteRecords(user, entity, name) {
  for (const record of (await user.get(`/v1/entities/${entity}/records`)).body.items) {
    if (record.name === name) await user.delete(`/v1/entities/${entity}/records/${record.id}`);
  }
}

test('an edge links when its names come, and saving it again in any case changes only its visibility', async () => {
  expect(await link(ann, ['a owns b', 'A Owns B', 'a owns b'])).toEqual({ saved: 1 });
  await save(ann, ['a'], 'Place');
  expect(await around(ann, 'a')).toEqual([]);
  await save(ann, ['b'], 'Place');
  expect([await around(ann, 'a'), await around(bob, 'a')]).toEqual([['b'], []]);

  expect(await link(ann, ['A OWNS b'], 'tenant')).toEqual({ saved: 1 });
  expect(await around(bob, 'b')).toEqual(['a']);
  expect((await ann.get('/v1/edges')).body).toEqual({
    items: [{ from: 'a', relation: 'owns', to: 'b', visibility: 'tenant', owner_id: ann.id }],
    next: null,
  });
});

test.each([
  [{ from: ' ' }, 'from: must be text that is not empty (edge 2)'],
  [{ to: 'x'.repeat(4097) }, 'to: must have at most 4096 characters (edge 2)'],
  [{ relation: undefined }, '1.relation: is required'],
  [{ visibility: 'world' }, '1.visibility'],
  [{ type: 'owns' }, '1.type: is not known here'],
])('a bad edge is named, and its batch is not stored (%#)', async (fault, message) => {
  const good = { from: 'a', relation: 'owns', to: 'b' };
  const { status, body } = await ann.post('/v1/edges', [good, { ...good, ...fault }]);
  expect([status, body.detail]).toEqual([400, expect.stringContaining(message)]);
  expect(await listed(ann)).toEqual([]);
});

test('the list is paged, ends early when its edges are long, and can be narrowed to a name', async () => {
  const edges = Array.from({ length: 150 }, (_, n) => `${'x'.repeat(4000)}${n} r${n % 3} ${'y'.repeat(4000)}`);
  await link(ann, [...edges, 'a owns b', 'c owns a']);
  for (const limit of [70, 1000]) {
    const pages = [(await ann.get(`/v1/edges?limit=${limit}`)).body];
    while (pages.at(-1).next) pages.push((await ann.get(`/v1/edges?limit=${limit}&after=${pages.at(-1).next}`)).body);
    expect(pages).toHaveLength(limit === 70 ? 3 : 2);
    expect(pages.flatMap(({ items }) => items.map(asText)).sort()).toEqual([...edges, 'a owns b', 'c owns a'].sort());
  }
  expect(await listed(ann, '?name=A')).toEqual(['a owns b', 'c owns a']);
  expect((await ann.get('/v1/edges?after=nonsense')).status).toBe(400);
});

test('only its owner or an admin of the tenant deletes an edge, and a viewer changes none', async () => {
  const remove = async (user) => (await user.delete('/v1/edges?from=A&relation=OWNS&to=b')).status;
  const viewer = await server.user(tenant, 'guest', ['viewer']);
  await link(ann, ['a owns b'], 'tenant');
  await link(bob, ['a owns b']);
  expect([await listed(viewer), await listed(server)]).toEqual([['a owns b'], []]);
  await expect(link(viewer, ['a owns c'])).rejects.toThrow('data.write');

  expect([await remove(viewer), await remove(server), await remove(bob), await remove(bob)]).toEqual([
    403, 404, 204, 404,
  ]);
  expect(await listed(ann)).toEqual(['a owns b']);
  expect(await remove(await server.user(tenant, 'boss', ['admin']))).toBe(204);
  expect(await listed(ann)).toEqual([]);
});

test("deleting a record takes its owner's edges at its name, and leaves a colleague's to link again", async () => {
  await save(ann, ['a', 'b'], 'Place');
  await save(bob, ['a']);
  await link(ann, ['a owns b', 'b needs a', 'b needs c']);
  await link(bob, ['b likes a', 'b likes c']);

  await deleteRecords(ann, 'Place', 'a');
  expect([await listed(ann), await listed(bob)]).toEqual([['b needs c'], ['b likes a', 'b likes c']]);

  await deleteRecords(ann, 'Place', 'b');
  expect(await around(bob, 'a')).toEqual([]);
  await save(ann, ['b'], 'Place');
  expect([await around(bob, 'a'), await listed(ann)]).toEqual([['b'], []]);
});

test('edges stay through an update, and while their owner sees another record of the name', async () => {
  await save(ann, ['a', 'b']);
  await save(bob, ['A'], 'Place');
  await link(ann, ['a owns b']);
  await save(ann, [{ name: 'b', links: ['z'] }]);
  await deleteRecords(ann, 'Thing', 'a');
  expect(await around(ann, 'b')).toEqual(['A']);
});

test('steps save, read and delete edges, and see no hidden one', async () => {
  await link(bob, ['a envies b']);
  await save(bob, [{ name: 'b', links: ['secret'] }]);
  await save(bob, [{ name: 'p', links: ['a'] }], 'Place');
  const write = (statement) => ({ statement, write: true });
  const workflow = await workflowOf(server, [
    { id: 'save', sql: write('select p8.save_edges({{run.edges}}) as saved') },
    { id: 'drop', needs: ['save'], sql: write('select p8.delete_edges({{run.edges.0}}) as deleted') },
    { id: 'read', needs: ['drop'], sql: 'select from_name, to_name, entity, visibility from p8.edges order by 1' },
  ]);
  const edge = (to) => ({ from: 'a', relation: 'owns', to });

  const { steps } = await ann.run(workflow, { edges: [edge('b'), edge('c')] });
  expect(steps.map(({ result }) => result)).toEqual([
    [{ saved: 2 }],
    [{ deleted: 1 }],
    [
      { from_name: 'a', to_name: 'c', entity: null, visibility: 'owner' },
      { from_name: 'p', to_name: 'a', entity: 'Place', visibility: 'tenant' },
    ],
  ]);

  for (const [bad, message] of [
    ['text', 'must be a JSON object'],
    [edge(7), 'to: must be text'],
    [{ ...edge('b'), visibility: 'world' }, 'visibility: must be owner or tenant'],
    [{ ...edge('b'), kind: 'x' }, 'kind: is not known here'],
  ]) {
    expect((await ann.run(workflow, { edges: [bad] })).error).toContain(message);
  }
});

describeOnPostgres('writers', () => {
  const BLOCKED = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;

  test('two records that are linked both ways can be deleted at once', async () => {
    await save(ann, ['a', 'b']);
    await link(ann, ['a owns b', 'b needs a']);
    const logins = [];
    for (let n = 0; n < 3; n++) logins.push(await linkedLogin(server, tenant, 'ann'));
    const [holder, ...deleters] = logins;
    // Both deletes wait for these, and so start on the edges together.
    await holder.query('begin');
    await holder.query(
      `select p8.delete_edges(jsonb_agg(jsonb_build_object('from', from_name, 'relation', relation, 'to', to_name))) from p8.edges`,
    );
    const deletes = deleters.map((login, n) => login.query('delete from entities.thing where name = $1', ['ab'[n]]));
    await eventually(async () => expect(await server.admin(BLOCKED)).toHaveLength(2));
    const waitedFor = await server.admin(
      `select distinct page, tuple from pg_locks
       where locktype = 'tuple' and database = (select oid from pg_database where datname = current_database())`,
    );
    await holder.query('rollback');
    await Promise.all(deletes).finally(() => Promise.all(logins.map((login) => login.end())));
    expect(waitedFor).toHaveLength(1);
    expect(await listed(ann)).toEqual([]);
  });
});
