import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startServer } from './support/server.ts';

const text = { type: 'string' };
const edge = (relation) => ({ ...text, 'x-edge': relation });
const entity = (name, properties, rest = {}) => ({ kind: 'agent', name, description: 'A thing.', properties, ...rest });

let server;
let alice;
let bob;
beforeAll(async () => {
  server = await startServer();
  [alice, bob] = [await server.user('acme', 'alice'), await server.user('acme', 'bob')];
  const tags = { type: 'array', items: text, 'x-edge': 'tagged' };
  await server.apply(
    entity('Task', { name: text, notes: text, done: { type: 'boolean' }, project: edge('part_of'), tags }),
  );
});
afterAll(() => server.close());

const save = async (user, name, records) =>
  expect((await user.post(`/v1/entities/${name}/records`, records)).body).toEqual({ saved: records.length });
const names = async (user, query) => (await user.post('/v1/query', { query })).body.rows.map(({ name }) => name);
const edgesFrom = async (name) =>
  (await server.admin(`select relation || ' ' || to_name as edge from p8_core.edges where from_name = $1`, [name]))
    .map(({ edge }) => edge)
    .sort();
const indexRows = async () =>
  (
    await server.admin(`select (select count(*) from p8_core.nodes)::int as nodes,
      (select count(*) from p8_core.edges)::int as edges, (select count(*) from p8_core.texts)::int as texts`)
  )[0];

async function write(user, statement) {
  await server.apply({ kind: 'workflow', name: 'write', steps: [{ id: 'it', sql: { write: true, statement } }] });
  expect(await user.run('write')).toMatchObject({ status: 'succeeded' });
}

describe('plain SQL', () => {
  test('an insert, an update and a delete are each indexed at once', async () => {
    const before = await indexRows();
    await write(
      alice,
      `insert into entities.task (name, notes, project, tags) values ('T1', 'paint', 'House', '["a", "A", " ", "b"]')`,
    );
    expect(await names(alice, 'LOOKUP "t1"')).toEqual(['T1']);
    expect(await names(alice, 'TEXT "painting" FROM Task')).toEqual(['T1']);
    expect((await edgesFrom('T1')).map((found) => found.toLowerCase())).toEqual([
      'part_of house',
      'tagged a',
      'tagged b',
    ]);

    await write(
      alice,
      `update entities.task set name = 'T2', notes = 'sand', project = 'Shed', tags = null where name = 'T1'`,
    );
    expect(await names(alice, 'LOOKUP "T1", "T2"')).toEqual(['T2']);
    expect(await names(alice, 'TEXT "paint" FROM Task')).toEqual([]);
    expect([await edgesFrom('T1'), await edgesFrom('T2')]).toEqual([[], ['part_of Shed']]);

    await write(alice, `delete from entities.task where name = 'T2'`);
    expect(await indexRows()).toEqual(before);
  });

  test('a new id, a new owner, and a delete with an insert in one statement are followed', async () => {
    await save(alice, 'Task', [{ name: 'Moved', notes: 'quokka', project: 'Zoo' }]);
    const before = await indexRows();
    await server.admin(`update entities.task set id = uuidv7() where name = 'Moved'`);
    await server.admin(`update entities.task set owner_id = $1 where name = 'Moved'`, [bob.id]);
    await server.admin(`with gone as (delete from entities.task where name = 'Moved' returning *)
      insert into entities.task (id, tenant_id, owner_id, name, notes, project)
      select id, tenant_id, owner_id, name, notes, project from gone limit 1`);

    expect(await indexRows()).toEqual(before);
    for (const query of ['LOOKUP "Moved"', 'TEXT "quokka" FROM Task']) {
      expect([await names(alice, query), await names(bob, query)]).toEqual([[], ['Moved']]);
    }
    expect(await server.admin(`select owner_id from p8_core.edges where from_name = 'Moved'`)).toEqual([
      { owner_id: bob.id },
    ]);
  });

  test('what did not change is not written again', async () => {
    const task = { name: 'Still', notes: 'same', project: 'P' };
    const versions = async () =>
      (
        await server.admin(`select n.xmin as node, e.xmin as edge, t.xmin as text from p8_core.nodes n
          join p8_core.edges e using (record_id) join p8_core.texts t using (record_id) where n.name = 'Still'`)
      )[0];
    await save(alice, 'Task', [task]);
    const first = await versions();
    await save(alice, 'Task', [{ ...task, done: true }]);
    expect(await versions()).toEqual(first);
    await save(alice, 'Task', [{ ...task, notes: 'other' }]);
    expect(await versions()).toEqual({ ...first, text: expect.not.stringMatching(`^${first.text}$`) });
  });

  test('every row of a large statement is indexed, and a truncate empties the index', async () => {
    await write(
      alice,
      `insert into entities.task (name, project) select 'Bulk ' || n, 'P' from generate_series(1, 1001) n`,
    );
    expect(await server.admin(`select count(*) from p8_core.edges where from_name like 'Bulk %'`)).toEqual([
      { count: '1001' },
    ]);
    await server.admin('truncate entities.task');
    expect(await indexRows()).toEqual({ nodes: '0', edges: '0', texts: '0' });
  });
});

test('a record with a 3 KB name, or 1 MB of distinct words, is saved and found', async () => {
  const words = Array.from({ length: 120_000 }, (_, n) => `word${n.toString(36)}x`);
  const long = words.slice(0, 500).join('');
  await save(alice, 'Task', [
    { name: long, project: long },
    { name: 'Huge', notes: words.join(' ') },
  ]);
  expect(await names(alice, `LOOKUP "${long.toUpperCase()}"`)).toEqual([long]);
  expect(await names(alice, `FUZZY LOOKUP "${long}" LIMIT 1`)).toEqual([long]);
  expect(await names(alice, `TEXT "${long}" FROM Task`)).toEqual([long]);

  const { body } = await alice.post('/v1/query', { query: `TEXT "${words.at(-1)}" FROM Task` });
  expect(body).toMatchObject({
    rows: [{ name: 'Huge' }],
    truncated: true,
    notes: [expect.stringContaining('were cut')],
  });
  expect(body.rows[0].record.notes).toMatch(/^word0x .*…$/);
});

test.each([
  ['a name', { name: text }, undefined, { name: 'Ada' }, 'Ada'],
  ['a name that is a number', { name: { type: 'number' } }, [], { name: 1.5 }, '1.5'],
  ['an empty name and a key', { name: text, code: text }, ['code'], { name: '', code: 'K-1' }, 'K-1'],
  ['a boolean key', { on: { type: 'boolean' } }, ['on'], { on: true }, 'true'],
  ['a date key', { day: { ...text, format: 'date' } }, ['day'], { day: '2030-01-02' }, '2030-01-02'],
  [
    'a time key',
    { at: { ...text, format: 'date-time' } },
    ['at'],
    { at: '2030-01-02T03:04:05+01:00' },
    '2030-01-02T02:04:05+00:00',
  ],
  ['awkward columns', { '%s "\'': text, t: text, rows: text, _record: text }, ['%s "\''], { '%s "\'': 'odd' }, 'odd'],
  ['a key of two parts', { a: text, b: text }, ['a', 'b'], { a: 'x', b: 'y' }, undefined],
])('a record with %s is found under the name that its row shows', async (_, properties, key, record, name) => {
  await server.apply(entity('Named', { ...properties, body: text }, { key }));
  onTestFinished(() => server.delete('/v1/definitions/agent/Named?drop_records=true'));
  await save(alice, 'Named', [{ ...record, body: 'walrus' }]);
  const [{ tenant_id, ...stored }] = (await alice.get('/v1/entities/Named/records')).body.items;
  const row = { entity: 'Named', name: name ?? stored.id, record: stored };
  for (const query of ['TEXT "walrus" FROM Named', `LOOKUP "${row.name}"`]) {
    expect((await alice.post('/v1/query', { query })).body.rows).toMatchObject([row]);
  }
});

test('an id is no word, and a time without an end is a name', async () => {
  const at = { ...text, format: 'date-time' };
  await server.apply([entity('Anon', { body: text }), entity('Moment', { at }, { key: ['at'] })]);
  await write(alice, `insert into entities.anon (id, body) values ('0199aaaa-1234-7000-8080-abcdefabcdef', 'walrus')`);
  expect(await names(alice, 'TEXT "error 8080" FROM Anon')).toEqual([]);
  expect(await names(alice, 'TEXT "walrus" FROM Anon')).toEqual(['0199aaaa-1234-7000-8080-abcdefabcdef']);

  await write(alice, `insert into entities.moment (at) values ('infinity'), ('0044-03-15 12:00+01 BC')`);
  const moments = ['infinity', '0044-03-15T11:00:00+00:00 BC'];
  expect(await names(alice, `LOOKUP ${moments.map((name) => `"${name}"`)}`)).toEqual(moments);
});

test('a small record stays whole beside a long route', async () => {
  const [from, to] = ['a', 'b'].map((letter) => letter.repeat(10_000));
  const links = Array.from({ length: 20 }, (_, n) => `link${n}`);
  await server.apply(
    entity('Far', { name: text, body: text, ...Object.fromEntries(links.map((link) => [link, edge(link)])) }),
  );
  const body = 'x'.repeat(30_000);
  await save(alice, 'Far', [
    { name: from, ...Object.fromEntries(links.map((link) => [link, to])) },
    { name: to, body },
  ]);
  const reply = (await alice.post('/v1/query', { query: `GRAPH "${from}"` })).body;
  expect([reply.truncated, reply.rows[0].edges.length, reply.rows[0].record.body.length]).toEqual([false, 20, 30_000]);
});

test('an apply indexes again what it changes, and dropping an entity drops its index', async () => {
  const before = await indexRows();
  await server.apply(entity('Order', { number: { type: 'integer' }, buyer: text }));
  await save(alice, 'Order', [{ number: 7, buyer: 'Ada' }]);
  const [{ id }] = (await alice.get('/v1/entities/Order/records')).body.items;
  expect(await names(alice, `LOOKUP "${id}", "7"`)).toEqual([id]);

  await server.apply(
    entity('Order', { number: { type: 'integer' }, buyer: edge('bought_by'), note: text }, { key: ['number'] }),
  );
  expect((await alice.post('/v1/query', { query: `LOOKUP "${id}", "7"` })).body.rows).toMatchObject([
    { name: '7', record: { buyer: 'Ada', note: null } },
  ]);
  expect(await edgesFrom('7')).toEqual(['bought_by Ada']);

  expect((await server.delete('/v1/definitions/agent/Order?drop_records=true')).status).toBeLessThan(300);
  expect(await indexRows()).toEqual(before);
});

test.each([
  [{ n: { type: 'integer', 'x-edge': 'r' } }, {}, 'properties.n.x-edge: needs a string or an array of strings'],
  [{ n: { type: 'array', 'x-edge': 'r' } }, {}, 'properties.n.x-edge: needs a string or an array of strings'],
  [{ n: edge(true) }, {}, 'properties.n.x-edge: must name the relation'],
  [{ n: { type: 'array', items: edge('r') } }, {}, 'properties.n.items.x-edge: has no effect here'],
  [{ n: { ...text, 'x-embed': 'yes' } }, {}, 'properties.n.x-embed: must be true or false'],
  [{ n: { type: 'object', 'x-embed': true } }, {}, 'properties.n.x-embed: needs a string'],
  [{ n: { ...text, 'x-embedd': true } }, {}, 'did you mean "x-embed"?'],
  [{ n: text }, { functions: { comments: 'Comments.' } }, 'functions.comments: there is no tool "comments"'],
  [undefined, { functions: {} }, 'functions: needs properties'],
])('case %#: an apply is refused with $2', async (properties, rest, message) => {
  expect((await server.post('/v1/definitions', entity('Bad', properties, rest))).body.detail).toContain(message);
});

test('an optional list of names, as zod writes it, makes edges', async () => {
  const list = { anyOf: [{ type: 'array', items: { $ref: '#/$defs/name' } }, { type: 'null' }], 'x-edge': 'knows' };
  await server.apply(entity('Person', { name: text, friends: list }, { $defs: { name: text } }));
  await save(alice, 'Person', [
    { name: 'Ada', friends: ['Bo'] },
    { name: 'Bo', friends: null },
  ]);
  expect([await edgesFrom('Ada'), await edgesFrom('Bo')]).toEqual([['knows Bo'], []]);
});
