import { createHash } from 'node:crypto';
import pg from 'pg';
import { afterAll, describe, expect, test } from 'vitest';
import { migrate } from '../packages/database/migrator.ts';
import { connectAdmin } from '../packages/database/postgres.ts';
import { ExactNumber } from '../packages/values/json.ts';
import { describeOnPostgres } from './support/database.ts';
import { startServer } from './support/server.ts';

const server = await startServer();
const [mia, max, ada, vic, stranger] = [
  await server.user('acme', 'mia'),
  await server.user('acme', 'max'),
  await server.user('acme', 'ada', ['admin']),
  await server.user('acme', 'vic', ['viewer']),
  await server.user('globex', 'sam', ['admin']),
];
afterAll(() => server.close());

const text = { type: 'string' };
const agent = (name, properties = { name: text, note: text }, more = {}) => ({
  kind: 'agent',
  name,
  properties,
  ...more,
});
const apply = (document) => server.post('/v1/definitions', document);
const save = (client, entity, records) => client.post(`/v1/entities/${entity}/records`, records);
const list = async (client, entity) => (await client.get(`/v1/entities/${entity}/records`)).body.items;

let workflows = 0;
async function step(client, action, input = {}) {
  const name = `flow${workflows++}`;
  await server.apply({ kind: 'workflow', name, steps: [{ id: 'only', ...action }] });
  return (await client.run(name, input)).steps[0];
}

/** Text that does not compress. */
function words(count) {
  return Array.from({ length: count }, (_, n) => createHash('sha256').update(`${n}`).digest('hex').slice(0, 9)).join(
    ' ',
  );
}

describe('tables', () => {
  test('each property has a typed column, in the order written', async () => {
    const properties = {
      'Full "name"': text,
      order: { type: ['integer', 'null'] },
      price: { anyOf: [{ type: 'number' }, { type: 'null' }] },
      paid: { type: 'boolean' },
      at: { type: 'string', format: 'date-time' },
      day: { $ref: '#/$defs/day' },
      ref: { type: 'string', format: 'uuid' },
      '50%': { enum: ['a', 'b'] },
      record: { type: 'array' },
      n: { type: ['string', 'number'] },
    };
    await server.apply(agent('HTTPOrderLine', properties, { $defs: { day: { type: 'string', format: 'date' } } }));
    const order = new ExactNumber('9007199254740993');
    const price = new ExactNumber('0.12345678901234567890123');
    const record = {
      'Full "name"': 'x',
      order,
      price,
      paid: true,
      day: '2027-01-02',
      ref: mia.id,
      record: [order],
      n: '1',
    };
    expect((await save(mia, 'HTTPOrderLine', { ...record, at: '2027-01-02T03:00:00+02:00' })).body).toEqual({
      saved: 1,
    });

    const [saved] = await list(mia, 'http_order_line');
    expect(saved).toMatchObject({ ...record, owner_id: mia.id, '50%': null });
    expect(new Date(saved.at).toISOString()).toBe('2027-01-02T01:00:00.000Z');
    expect(Object.keys(saved).slice(5)).toEqual(Object.keys(properties));
    const columns = await server.admin(
      `select atttypid::regtype::text as type from pg_attribute
       where attrelid = 'entities.http_order_line'::regclass and attnum > 5 order by attnum`,
    );
    expect(columns.map(({ type }) => type).join()).toBe(
      'text,bigint,numeric,boolean,timestamp with time zone,date,uuid,text,jsonb,jsonb',
    );
  });

  test.each([
    [agent('A', { id: text }), 'properties.id: is reserved; try "a_id"'],
    [agent('A', { ['é'.repeat(32)]: text }), "a column's name takes 1 to 63 bytes"],
    [agent('Ab'.repeat(30)), 'is longer than 63 bytes'],
    [[agent('OrderLine'), agent('order_line')], 'would share the table entities.order_line'],
    [agent('A', { a: 'string' }), 'properties.a: must be a JSON Schema, such as {type: string}'],
    [agent('A', { a: { type: 'strng' } }), 'did you mean "string"?'],
    [agent('A', { a: { items: { maxLenght: 1 } } }), 'a.items.maxLenght: is an unknown key; did you mean "maxLength"?'],
    [agent('A', { a: { $ref: '#/$defs/none' } }), 'is not valid JSON Schema'],
    [agent('A', { title: text }, { required: ['titel'] }), 'required.0: there is no property "titel"; did you mean'],
    [agent('A', { name: { type: 'object' } }), 'is part of the key'],
  ])('case %#: $1', async (document, message) => {
    expect((await apply(document)).body).toMatchObject({ status: 400, detail: expect.stringContaining(message) });
  });

  test('a change may add, widen and drop what is empty, but loses no value', async () => {
    const before = { name: text, size: { type: 'integer' }, unused: text, retyped: text };
    await server.apply(agent('Box', before));
    await save(mia, 'Box', { name: 'a', size: 3 });
    const { size, ...without } = before;
    for (const properties of [without, { ...before, size: text }, {}]) {
      expect((await apply(agent('Box', properties))).body).toMatchObject({
        status: 409,
        issues: [{ line: 1, message: expect.stringContaining('would lose') }],
      });
    }
    await server.apply(agent('Box', { name: text, size: { type: 'number' }, retyped: size, added: text }));
    await save(mia, 'Box', { name: 'b', size: 0.5, retyped: 1, added: 'x' });
    const [first, second] = await list(mia, 'Box');
    expect([first, second]).toMatchObject([
      { size: 3, added: null },
      { size: 0.5, retyped: 1, added: 'x' },
    ]);
    expect(first).not.toHaveProperty('unused');
  });

  test('the key and visibility may change while the records stay distinct', async () => {
    const part = (more) => agent('Part', { name: text, code: text, bin: text }, more);
    await server.apply(part());
    await save(mia, 'Part', { name: 'bolt', code: '1' });
    await save(max, 'Part', { name: 'bolt', code: '2' });
    expect((await apply(part({ visibility: 'tenant' }))).body.detail).toContain('would be duplicates');
    expect((await apply(part({ key: ['bin'] }))).body.detail).toContain('some records have no "bin"');
    await server.apply(part({ visibility: 'tenant', key: ['code'] }));
    await save(mia, 'Part', { name: 'nut', code: '1' });
    expect(await list(max, 'Part')).toMatchObject([{ name: 'nut' }, { name: 'bolt' }]);
  });

  test('deleting an agent drops records only when told to', async () => {
    await server.apply(agent('Doomed'));
    await save(stranger, 'Doomed', { name: 'a' });
    expect((await server.delete('/v1/definitions/agent/Doomed')).status).toBe(409);
    expect(await list(stranger, 'Doomed')).toHaveLength(1);
    expect((await server.delete('/v1/definitions/agent/Doomed?drop_records=true')).status).toBe(204);
    await server.apply(agent('Doomed'));
    expect(await list(stranger, 'Doomed')).toEqual([]);
  });
});

describe('saving', () => {
  test('a key is replaced and keeps its id, and the last duplicate wins', async () => {
    await server.apply(agent('Task'));
    await save(mia, 'Task', { name: 'z', note: 'old' });
    const [old] = await list(mia, 'Task');
    const batch = [{ name: 'z', note: 'first' }, { name: 'c' }, { name: 'z' }, { name: 'a' }];
    expect((await save(mia, 'Task', batch)).body).toEqual({ saved: 3, duplicates: 1 });
    const records = await list(mia, 'Task');
    expect(records).toMatchObject([
      { id: old.id, created_at: old.created_at, note: null },
      { name: 'c' },
      { name: 'a' },
    ]);
    expect(records[0].updated_at).not.toBe(old.updated_at);
  });

  test('a key of several types compares values, not spellings', async () => {
    const properties = {
      at: { type: 'string', format: 'date-time' },
      day: { type: 'string', format: 'date' },
      n: { type: 'number' },
    };
    await server.apply(agent('Reading', properties, { key: ['at', 'day', 'n'] }));
    await save(mia, 'Reading', { at: '2027-01-01T12:00:00Z', day: '2027-01-01', n: 1.5 });
    const statement = `select p8.save_records('Reading', '{"at": "2027-01-01T14:00:00+02:00", "day": "2027-01-01", "n": 1.50}')`;
    expect((await step(mia, { sql: { statement, write: true } })).result).toEqual([{ save_records: 1 }]);
    expect(await list(mia, 'Reading')).toHaveLength(1);
  });

  test('a 3 KB name and 1 MB of distinct words are saved and found', async () => {
    await server.apply(agent('Long'));
    const records = [{ name: words(300), note: words(105_000) }, { name: `${words(300)}!` }, { name: words(105_000) }];
    for (const _time of [1, 2]) expect((await save(mia, 'Long', records)).body).toEqual({ saved: 3 });
    const sql = 'select length(note) from entities.long where name = {{run.name}}';
    expect((await step(mia, { sql }, { name: words(300) })).result).toEqual([{ length: 1_049_999 }]);
    expect(await list(mia, 'Long')).toMatchObject(records);
  });

  test('a long name may be one part of a key', async () => {
    await server.apply(agent('Pair', undefined, { key: ['name', 'note'] }));
    const records = ['a', 'b', 'a'].map((note) => ({ name: words(3000), note }));
    expect((await save(mia, 'Pair', records)).body).toEqual({ saved: 2, duplicates: 1 });
  });

  test('U+0000 and half an emoji are saved as U+FFFD', async () => {
    await server.apply(agent('Odd'));
    await save(mia, 'Odd', String.raw`{"name": "a\u0000\ud83d", "note": "\\u0000"}`);
    expect(await list(mia, 'Odd')).toMatchObject([{ name: 'a\uFFFD\uFFFD', note: '\\u0000' }]);
  });

  test('a sql step can upsert on record_key', async () => {
    await server.apply(agent('Counter', { name: text, hits: { type: 'integer' } }));
    const statement = `insert into entities.counter as c (name, hits) values ('home', 1)
      on conflict (record_key) do update set hits = c.hits + 1 returning hits`;
    const hits = [];
    for (const client of [mia, mia, max])
      hits.push((await step(client, { sql: { statement, write: true } })).result[0].hits);
    expect(hits).toEqual([1, 2, 1]);
  });

  const strict = agent('Strict', {
    name: text,
    n: { type: 'integer', minimum: 0 },
    day: { type: 'string', format: 'date' },
  });
  test.each([
    [{ n: 1 }, 'line 1: name: is required (record 2)'],
    [{ name: 'b', nme: 1 }, 'line 1: nme: is not allowed; did you mean "name"? (record 2)'],
    [{ name: 'b', n: -1 }, 'line 1: n: must be >= 0 (record 2)'],
    [{ name: 'b', n: 1e30 }, 'line 1: n: does not fit its column, of type bigint (record 2)'],
    [null, 'line 1: expected a record, as a JSON object, after the comma (after record 1)'],
  ])('the API refuses %j, and saves none of the batch', async (record, detail) => {
    await server.apply(strict);
    expect((await save(mia, 'Strict', [{ name: 'a' }, record])).body).toMatchObject({ status: 400, detail });
    expect(await list(mia, 'Strict')).toEqual([]);
  });

  test.each([
    [{ name: null }, 'name: is required (record 2)'],
    [{ name: 'b', owner_id: 'x' }, 'owner_id: is not a property of Strict (record 2)'],
    [{ name: 'b', n: 1.5 }, 'n: does not fit its column, of type bigint (record 2)'],
    [{ name: 'b', day: '01/02/2024' }, 'day: does not fit its column, of type date (record 2)'],
    ['text', 'a record must be a JSON object (record 2)'],
  ])('a save step refuses %j', async (record, error) => {
    await server.apply(strict);
    const failed = await step(
      mia,
      { save: { entity: 'Strict', records: '{{run.all}}' } },
      { all: [{ name: 'a' }, record] },
    );
    expect(failed).toMatchObject({ status: 'failed', error: expect.stringContaining(error) });
  });

  test('pages follow the order of saving, and end early when they are large', async () => {
    await server.apply(agent('Line', { note: text }));
    const notes = ['e', 'e', 'c'.repeat(1.5e6), 'b'.repeat(1.5e6), 'a', 'a', 'a', 'a'];
    await save(
      mia,
      'Line',
      notes.map((note) => ({ note })),
    );
    const pages = [];
    for (let after = ''; after !== null && pages.length < notes.length;) {
      const { items, next } = (await mia.get(`/v1/entities/Line/records?limit=4${after && `&after=${after}`}`)).body;
      pages.push(items.map(({ note }) => note[0]).join(''));
      after = next;
    }
    expect(pages).toEqual(['eec', 'baaa', 'a']);
  });
});

describe('who sees what', () => {
  const remove = async (client, entity, { id }) => (await client.delete(`/v1/entities/${entity}/records/${id}`)).status;

  test('private records have a key for each owner', async () => {
    await server.apply(agent('Diary'));
    for (const client of [mia, max, stranger]) await save(client, 'Diary', { name: 'today', note: client.id });
    const [own] = await list(mia, 'Diary');
    expect(own.note).toBe(mia.id);
    const counts = await Promise.all(
      [mia, ada, vic, stranger].map(async (client) => (await list(client, 'Diary')).length),
    );
    expect(counts).toEqual([1, 2, 0, 1]);
    for (const client of [max, stranger]) expect(await remove(client, 'Diary', own)).toBe(404);
    expect(await remove(mia, 'Diary', own)).toBe(204);
    expect(await list(mia, 'Diary')).toEqual([]);
  });

  test('a shared record is read by the tenant, and changed by its owner or an admin', async () => {
    await server.apply(agent('Wiki', undefined, { visibility: 'tenant' }));
    await save(mia, 'Wiki', { name: 'home', note: 'mia' });
    expect((await save(max, 'Wiki', [{ name: 'a' }, { name: 'home' }])).body).toMatchObject({
      status: 403,
      detail: expect.stringContaining('a colleague owns a Wiki record with the same name'),
    });
    expect((await save(vic, 'Wiki', { name: 'b' })).status).toBe(403);
    expect((await save(stranger, 'Wiki', { name: 'home' })).status).toBe(200);
    await save(ada, 'Wiki', { name: 'home', note: 'ada' });
    const seen = await list(vic, 'Wiki');
    expect(seen).toMatchObject([{ note: 'ada', owner_id: mia.id }]);
    expect(await remove(max, 'Wiki', seen[0])).toBe(403);
  });

  test("an agent's roles hide its records, from SQL too", async () => {
    await server.apply(agent('Salary', undefined, { visibility: 'tenant', roles: ['admin'] }));
    await save(ada, 'Salary', { name: 'mia' });
    expect((await mia.get('/v1/entities/Salary/records')).status).toBe(404);
    const sql = 'select name from entities.salary';
    expect((await step(mia, { sql })).result).toEqual([]);
    expect((await step(ada, { sql })).result).toEqual([{ name: 'mia' }]);
  });
});

describeOnPostgres('a migration', () => {
  test('protects the tables again', async () => {
    await server.apply(agent('Kept'));
    await save(mia, 'Kept', { name: 'a' });
    await server.admin('drop policy p8_read on entities.kept');
    await server.admin("update p8_core.migrations set checksum = 'older' where name = 'routines'");
    expect(await list(mia, 'Kept')).toEqual([]);
    const admin = await connectAdmin(server.databaseUrl);
    await migrate(admin).finally(() => admin.close());
    expect(await list(mia, 'Kept')).toHaveLength(1);
  });
});

describeOnPostgres('a table in use', () => {
  test('an apply waits its turn without holding readers up', async () => {
    await server.apply(agent('Busy'));
    const holder = new pg.Client(server.databaseUrl);
    await holder.connect();
    await holder.query('begin; lock entities.busy in access share mode');
    const applying = server.apply(agent('Busy', { name: text, note: text, added: text }));
    const waiters = "select from pg_locks where relation = 'entities.busy'::regclass and not granted";
    await expect.poll(async () => (await holder.query(waiters)).rowCount, { timeout: 10_000 }).toBe(1);
    expect(await list(mia, 'Busy')).toEqual([]);
    await holder.end();
    expect((await applying).items).toMatchObject([{ version: 2 }]);
  });
});
