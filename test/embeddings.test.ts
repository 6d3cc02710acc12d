import { afterAll, describe, expect, test } from 'vitest';
import { BadRequest } from '../examples/scripted-model/script.ts';
import { describeOnPostgres } from './support/database.ts';
import { calls, holdNextCall, numbered, provider, scripted } from './support/embedding-provider.ts';
import {
  ask,
  embedded,
  embeddedEntity,
  embeddingModel,
  namesFor,
  progress,
  save,
  seeded,
} from './support/embeddings.ts';
import { linkedLogin } from './support/logins.ts';
import { eventually, moveClock, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

const server = await startServer();
afterAll(() => server.close());
await server.apply(embeddingModel(scripted, 'small'));
const ann = await server.user('acme', 'ann');
const bob = await server.user('acme', 'bob');
const eve = await server.user('rival', 'eve');

const runsOf = async (client, query = 'kind=builtin') => (await client.get(`/v1/runs?limit=100&${query}`)).body.items;
const idle = (client) =>
  eventually(async () => expect(await runsOf(client, 'kind=builtin&status=running')).toEqual([]));

async function vectorCount(entity) {
  const [{ id }] = await server.admin('select id from p8_core.embedding_spaces');
  const sql = `select from p8_core.vectors_${id} join p8_core.entities e on e.id = entity_id where e.name = $1`;
  return (await server.admin(sql, [entity])).length;
}

describe('embedding in the background', () => {
  test("a write is pending at once, and a built-in run of its owner's embeds it", async () => {
    const doc = await embeddedEntity(server);
    const gate = holdNextCall();
    await save(ann, doc, [{ name: 'fox', body: 'red fox' }, { name: 'none' }, { name: 'empty', body: '' }]);
    expect(await progress(ann, doc)).toMatchObject([{ model: 'small', pending: 1, failed: 0 }]);
    await gate.reached;
    expect(await ask(ann, `SEMANTIC "fox" FROM ${doc}`)).toMatchObject({
      rows: [],
      notes: [expect.stringContaining('waiting to be embedded: 1.')],
    });
    for (const other of [bob, eve]) {
      expect(await progress(other, doc)).toMatchObject([{ pending: 0 }]);
      expect((await ask(other, `SEMANTIC "fox" FROM ${doc}`)).notes).toBeUndefined();
    }

    gate.release();
    await embedded(ann, doc);
    await idle(ann);
    expect(await namesFor(ann, `SEMANTIC "fox" FROM ${doc}`)).toEqual(['fox']);
    expect(await runsOf(ann)).toMatchObject([{ kind: 'builtin', workflow: 'embed_records', status: 'succeeded' }]);
    expect(await runsOf(ann, '')).toEqual([]);
    expect(await runsOf(bob)).toEqual([]);
    expect((await server.post('/v1/workflows/embed_records/runs', {})).status).toBe(404);
  });

  test("a step's SQL is embedded too, and blank text is not sent", async () => {
    const doc = await embeddedEntity(server);
    const statement = `insert into entities.${doc} (name, body) values ('a', 'from a step'), ('b', E' \\n\\u00a0')`;
    await ann.run(await workflowOf(server, [{ id: 'write', sql: { write: true, statement } }]));
    await embedded(ann, doc);
    expect(calls).toEqual([['from a step']]);
  });

  test("rows written one at a time share runs and calls, and each call has one owner's text", async () => {
    const doc = await embeddedEntity(server);
    const [cat, dan] = [await server.user('acme', 'cat'), await server.user('acme', 'dan')];
    for (const record of numbered(40, 'cat')) {
      await save(cat, doc, record);
      await save(dan, doc, { ...record, body: record.body.replace('cat', 'dan') });
    }
    await Promise.all([embedded(cat, doc), embedded(dan, doc)]);
    expect(calls.flat()).toHaveLength(80);
    expect(calls.length).toBeLessThan(40);
    expect((await runsOf(cat)).length).toBeLessThan(20);
    for (const texts of calls) expect(new Set(texts.map((text) => text.slice(0, 3))).size).toBe(1);
  });

  test("batches keep within OpenAI's limits in any script", async () => {
    const doc = await embeddedEntity(server);
    const random = seeded(1);
    const body = Array.from({ length: 120_000 }, () => String.fromCodePoint(0x20000 + Math.floor(random() * 9999)));
    await save(ann, doc, [{ name: 'long', body: body.join('') }, ...numbered(300, 'many')]);
    await embedded(ann, doc);
    for (const texts of calls) {
      expect(texts.length).toBeLessThanOrEqual(128);
      expect(Buffer.byteLength(texts.join(''))).toBeLessThanOrEqual(300_000);
      expect(Math.max(...texts.map((text) => Buffer.byteLength(text)))).toBeLessThanOrEqual(8192);
    }
    expect(await vectorCount(doc)).toBe(calls.flat().length);
    expect(calls.length).toBeLessThan(8);
  });

  test('long text goes in overlapping chunks, and an edit embeds only those near it', async () => {
    const doc = await embeddedEntity(server);
    const words = Array.from({ length: 6000 }, (_, n) => `w${n}`);
    await save(ann, doc, { name: 'book', body: words.join(' ') });
    await embedded(ann, doc);
    const chunks = calls.flat();
    expect(chunks.length).toBeGreaterThan(15);
    const lost = words.slice(9).filter((_, n) => !chunks.some((c) => c.includes(words.slice(n, n + 10).join(' '))));
    expect(lost).toEqual([]);

    calls.length = 0;
    await save(ann, doc, { name: 'book', body: `A new opening sentence. ${words.join(' ')}` });
    await embedded(ann, doc);
    expect(calls.flat().length).toBeOneOf([1, 2, 3]);
  });

  test('a text of several batches is cut once, and leaves no chunk behind when it goes half-way', async () => {
    const doc = await embeddedEntity(server);
    const book = (prefix) => Array.from({ length: 60_000 }, (_, n) => prefix + n).join(' ');
    const [{ cutText }] = await server.admin(`select pg_get_functiondef('p8_core.cut_text'::regproc) as "cutText"`);
    await server.admin('create sequence p8_core.cuts');
    await server.admin('grant usage on p8_core.cuts to p8_owner');
    await server.admin(cutText.replace('begin', "begin perform nextval('p8_core.cuts');"));
    await save(ann, doc, { name: 'book', body: book('first') });
    await embedded(ann, doc).finally(() => server.admin(cutText));
    expect(calls.length).toBeGreaterThan(2);
    expect(await vectorCount(doc)).toBe(calls.flat().length);
    expect(await server.admin('select last_value::text from p8_core.cuts')).toEqual([{ last_value: '1' }]);

    const gate = holdNextCall();
    await save(ann, doc, { name: 'sequel', body: book('second') });
    await gate.reached;
    await server.admin(`delete from entities.${doc}`);
    gate.release();
    await idle(ann);
    expect([await vectorCount(doc), await server.admin('select from p8_core.pending_chunks')]).toEqual([0, []]);
  });

  test("an owner's text is embedded once, and another user's copy tells nothing of it", async () => {
    const doc = await embeddedEntity(server);
    const body = 'the same words';
    await save(ann, doc, [
      { name: 'a', body },
      { name: 'b', body },
    ]);
    await embedded(ann, doc);
    await save(ann, doc, [
      { name: 'a', body, tag: 'changed' },
      { name: 'c', body },
    ]);
    await embedded(ann, doc);
    expect(calls).toEqual([[body]]);
    expect(await vectorCount(doc)).toBe(3);

    await save(bob, doc, { name: 'a', body });
    await embedded(bob, doc);
    expect(calls).toEqual([[body], [body]]);
  });

  test('a record that changes or goes while its batch is in flight gets no stale vector', async () => {
    const doc = await embeddedEntity(server);
    const gate = holdNextCall();
    await save(
      ann,
      doc,
      ['changed', 'deleted', 'kept'].map((name) => ({ name, body: `first ${name}` })),
    );
    await gate.reached;
    await server.admin(`delete from entities.${doc} where name = 'deleted'`);
    await save(ann, doc, { name: 'changed', body: 'second' });
    const next = holdNextCall();
    gate.release();
    await next.reached;
    expect(await vectorCount(doc)).toBe(1);
    next.release();
    await embedded(ann, doc);
    expect((await ask(ann, `SEMANTIC "second" FROM ${doc}`)).rows).toMatchObject([
      { name: 'changed', score: 1 },
      { name: 'kept', score: 0 },
    ]);
  });

  test('vectors follow a new owner, and go with their text, record or entity', async () => {
    const doc = await embeddedEntity(server);
    await save(ann, doc, numbered(5, 'gone'));
    await embedded(ann, doc);
    await server.admin(`update entities.${doc} set owner_id = $1 where name = 'gone0'`, [bob.id]);
    expect(await namesFor(bob, `SEMANTIC "x" FROM ${doc}`)).toEqual(['gone0']);
    await save(ann, doc, { name: 'gone1' });
    await server.admin(`delete from entities.${doc} where name = 'gone2'`);
    expect(await vectorCount(doc)).toBe(3);
    await server.admin(`truncate entities.${doc}`);
    expect(await vectorCount(doc)).toBe(0);

    await save(ann, doc, numbered(2, 'dropped'));
    await embedded(ann, doc);
    expect((await server.delete(`/v1/definitions/agent/${doc}?drop_records=true`)).status).toBe(204);
    const orphans = 'select from p8_core.vectors_1 where entity_id not in (select id from p8_core.entities)';
    expect(await server.admin(orphans)).toEqual([]);
  });
});

describe('when the provider fails', () => {
  async function afterAnHour(check) {
    await moveClock(server, 3600);
    await check().finally(() => idle(ann).then(() => moveClock(server, 0)));
  }

  test.each([
    ['a 400', BadRequest],
    ['a 500', Error],
  ])('a text that it answers with %s blocks no other, and is tried again later', async (label, Thrown) => {
    const doc = await embeddedEntity(server, { visibility: 'tenant' });
    provider.beforeAnswer = (texts) => {
      if (texts.includes(`poison ${label}`)) throw new Thrown('cannot take that');
    };
    await save(ann, doc, [{ name: 'bad', body: `poison ${label}` }, ...numbered(20, 'good')]);
    expect(await embedded(ann, doc, 1)).toMatchObject([{ error: expect.stringContaining('cannot take that') }]);
    expect(await progress(bob, doc)).toMatchObject([{ failed: 1, error: null }]);
    const { rows, notes } = await ask(ann, `SEMANTIC "good" FROM ${doc} LIMIT 50`);
    expect(rows).toHaveLength(20);
    expect(notes).toEqual([expect.stringContaining('could not be embedded: 1 (model small: HTTP')]);

    provider.beforeAnswer = undefined;
    await afterAnHour(() => embedded(ann, doc));
    expect(await vectorCount(doc)).toBe(21);
  });

  test.each([
    ['an outage', Error],
    ['a refusal of every text', BadRequest],
  ])('%s ends in failed counts with the reason, and is taken up again', async (label, Thrown) => {
    const doc = await embeddedEntity(server);
    let requests = 0;
    provider.beforeAnswer = () => {
      requests++;
      throw new Thrown('out of order');
    };
    await save(ann, doc, numbered(30, label));
    expect(await embedded(ann, doc, 30)).toMatchObject([{ error: expect.stringContaining('out of order') }]);
    expect(requests).toBeLessThanOrEqual(4);

    provider.beforeAnswer = undefined;
    await afterAnHour(() => embedded(ann, doc));
    expect(await vectorCount(doc)).toBe(30);
  });
});

describeOnPostgres('writers', () => {
  const insert = (login, doc, name) => login.query(`insert into entities.${doc} (name, body) values ($1, $1)`, [name]);

  test('an open transaction holds up no other, and is embedded however late it commits', async () => {
    const doc = await embeddedEntity(server);
    const [slow, quick] = [await linkedLogin(server, 'acme', 'ann'), await linkedLogin(server, 'acme', 'ann')];
    const gate = holdNextCall();
    await insert(quick, doc, 'before');
    await gate.reached;
    await slow.query('begin');
    await insert(slow, doc, 'late');
    await insert(quick, doc, 'during');
    gate.release();
    await embedded(ann, doc);
    await slow.query('commit');
    await embedded(ann, doc);
    expect(calls.flat()).toEqual(['before', 'during', 'late']);
    await Promise.all([slow.end(), quick.end()]);
  });

  test.each(['read committed', 'repeatable read'])('racing %s writers lose nothing', async (isolation) => {
    const doc = await embeddedEntity(server);
    await idle(ann);
    const logins = [];
    for (let n = 0; n < 4; n++) logins.push(await linkedLogin(server, 'acme', 'ann'));
    for (let round = 0; round < 10; round++) {
      // All four are open at once, so none can have waited for another.
      for (const [n, login] of logins.entries()) {
        await login.query(`begin isolation level ${isolation}`);
        await insert(login, doc, `${isolation} ${round} ${n}`);
      }
      await Promise.all(logins.map((login, n) => login.query(n === round % 4 ? 'rollback' : 'commit')));
    }
    await embedded(ann, doc);
    await idle(ann);
    expect(calls.flat()).toHaveLength(30);
    expect(await vectorCount(doc)).toBe(30);
    await Promise.all(logins.map((login) => login.end()));
  });
});
