import * as fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { onPostgres } from './support/database.ts';
import { linkedLogin } from './support/logins.ts';
import { startServer } from './support/server.ts';

const text = { type: 'string' };
const NOTE = { kind: 'agent', name: 'Note', description: 'A note.', properties: { name: text, body: text } };
const operation = (operationId) => ({ get: { operationId, responses: { 200: { description: 'OK' } } } });
const toolServer = (name, tool, roles?) => ({
  kind: 'toolserver',
  name,
  roles,
  base_url: 'http://127.0.0.1:1',
  openapi: { openapi: '3.0.0', info: { title: name, version: '1' }, paths: { '/': operation(tool) } },
});

let server;
let alice;
let bob;
let admin;
let rival;
beforeAll(async () => {
  server = await startServer();
  [alice, bob] = [await server.user('acme', 'alice'), await server.user('acme', 'bob')];
  [admin, rival] = [await server.user('acme', 'root', ['admin']), await server.user('rival', 'mallory', ['admin'])];
  await server.apply([
    NOTE,
    toolServer('desk', 'comments'),
    toolServer('audit', 'trail', ['admin']),
    {
      kind: 'agent',
      name: 'Ticket',
      description: 'A support ticket.',
      properties: {
        name: text,
        title: text,
        body: text,
        tags: { type: 'array', items: text },
        about: { ...text, 'x-edge': 'about' },
      },
      functions: { comments: 'Comments on it.', trail: 'Who touched it.' },
    },
    { ...NOTE, name: 'Salary', roles: ['admin'], visibility: 'tenant' },
  ]);
  await save(alice, 'Ticket', [
    { name: 'T1', title: 'Printer jams', body: 'The printer keeps jamming with part ZX-4471-B.', about: 'Straße' },
    { name: 'T2', title: 'Printer offline', body: 'Replace ZX-4471-C, or B-4471-ZX.' },
    { name: 'T3', title: 'Café Größe', body: 'Доставка в 東京都庁 <urgent>', tags: ['billing'] },
  ]);
  await save(alice, 'Note', [{ name: 't1' }, { name: 'Straße' }, { name: 'Northwind Traders Ltd' }]);
  await save(admin, 'Salary', [{ name: 'Payroll' }]);
});
afterAll(() => server.close());

async function save(user, entity, records) {
  expect((await user.post(`/v1/entities/${entity}/records`, records)).body).toEqual({ saved: records.length });
}
const ask = async (user, query) => (await user.post('/v1/query', { query })).body;
const names = async (user, query) => (await ask(user, query)).rows.map(({ name }) => name);

describe('LOOKUP', () => {
  test('finds a name in any case and entity, with the description and the functions that the caller may use', async () => {
    const reply = await ask(alice, 'LOOKUP "T1", " t1 ", "STRASSE"');
    expect(reply).toMatchObject({ mode: 'LOOKUP', unresolved: [], truncated: false });
    expect(
      reply.rows.map(({ entity, name, description, functions }) => [entity, name, description, functions]),
    ).toEqual([
      ['Note', 't1', 'A note.', {}],
      ['Ticket', 'T1', 'A support ticket.', { desk__comments: 'Comments on it.' }],
      ['Note', 'Straße', 'A note.', {}],
    ]);
    expect(reply.rows[1].record).toMatchObject({ title: 'Printer jams', owner_id: alice.id });
    expect(Object.keys((await ask(admin, 'LOOKUP "T2"')).rows[0].functions).sort()).toEqual([
      'audit__trail',
      'desk__comments',
    ]);
  });

  test('reports what it did not find, and what it left out', async () => {
    expect(await ask(alice, 'LOOKUP "T1", "T2", "Northwind Tradres" LIMIT 1')).toMatchObject({
      rows: [{ name: 't1' }],
      unresolved: ['Northwind Tradres'],
      truncated: true,
      notes: [expect.stringContaining('did you mean "Northwind Traders Ltd"?'), expect.stringContaining('raise LIMIT')],
    });
  });

  test('FUZZY allows for spelling and for part of a name, and gives a record once', async () => {
    expect(await ask(alice, 'FUZZY LOOKUP "nortwind traders", "northwind", "zzz"')).toMatchObject({
      rows: [{ name: 'Northwind Traders Ltd', score: expect.any(Number), description: 'A note.' }],
      unresolved: ['zzz'],
    });
  });

  test('a reply stays under 1 MB, and says so', async () => {
    const big = Array.from({ length: 5 }, (_, n) => ({ name: `Big${n}`, body: 'x'.repeat(250_000) }));
    await save(bob, 'Note', big);
    const reply = await ask(bob, `LOOKUP ${big.map(({ name }) => `"${name}"`)}`);
    expect(reply.rows.map(({ name }) => name)).toEqual(['Big0', 'Big1', 'Big2']);
    expect(reply).toMatchObject({ truncated: true, notes: [expect.stringContaining('under 1 MB')] });
  });

  test('p8.get_entities gives the same records to SQL', async () => {
    const { rows } = await ask(alice, `select * from p8.get_entities(array['T2', 't2', 'Payroll', 'none'])`);
    expect(rows).toEqual((await ask(alice, 'LOOKUP "T2"')).rows);
    expect(rows).toHaveLength(1);
  });
});

describe('TEXT', () => {
  test.each([
    ['jammed', ['T1']],
    ['why would my printer be offline today?', ['T2', 'T1']],
    ['zx-4471-b', ['T1']],
    ['ZX-4471-C.', ['T2']],
    ['cafe GRÖSSE', ['T3']],
    ['доставка', ['T3']],
    ['東京', ['T3']],
    ['urgent', ['T3']],
    ['billing', ['T3']],
    ['!offline & (:* | -jams) <-> printer', ['T1', 'T2']],
  ])('%s finds %j', async (query, expected) => {
    expect(await names(alice, `TEXT "${query}" FROM ticket`)).toEqual(expected);
  });

  test('says when it searched for less than was asked', async () => {
    expect(await ask(alice, 'TEXT "what is the" FROM Ticket')).toMatchObject({
      rows: [],
      notes: [expect.stringContaining('stop words')],
    });
    expect(await ask(alice, 'TEXT "ZX-4471" FROM Ticket')).toMatchObject({
      rows: { length: 2 },
      notes: [expect.stringContaining('"zx-4471" whole')],
    });
    const many = Array.from({ length: 70 }, (_, n) => `w${n}`).join(' ');
    expect((await ask(alice, `TEXT "${many}" FROM Ticket`)).notes).toEqual([expect.stringContaining('first 64')]);
  });

  test('finds the fullest match among thousands', async () => {
    const user = await server.user('crowd', 'carol');
    const crowd = Array.from({ length: 3300 }, (_, n) => ({ name: `N${n}`, body: ['red', 'green', 'blue'][n % 3] }));
    await save(user, 'Note', crowd);
    await save(user, 'Note', [
      { name: 'Two', body: 'red blue' },
      { name: 'Three', body: 'red green blue' },
      { name: 'Rare', body: 'mauve' },
    ]);
    expect(await names(user, 'TEXT "red green blue" FROM Note LIMIT 2')).toEqual(['Three', 'Two']);
    expect(await names(user, 'TEXT "red mauve" FROM Note LIMIT 1')).toEqual(['Rare']);
    await save(user, 'Note', [{ name: 'Reddest', body: 'red red red' }]);
    expect(await names(user, 'TEXT "red" FROM Note LIMIT 1')).toEqual(['Reddest']);
    expect(await names(user, 'TEXT "red unheard" FROM Note LIMIT 1')).toEqual(['Reddest']);
  });

  test('gives the scores that ranking every record would', async () => {
    const user = await server.user('library', 'lena');
    // Word 1 is in about half of the records, and word 40 in a few.
    const word = fc.integer({ min: 1, max: 1000 }).map((n) => `w${Math.floor(41 ** (n / 1001))}x`);
    const texts = await fc.sample(fc.noBias(fc.array(word, { minLength: 1, maxLength: 9 })), {
      seed: 1,
      numRuns: 4000,
    });
    await save(
      user,
      'Note',
      texts.map((words, n) => ({ name: `N${n}`, body: words.join(' ') })),
    );

    const weightOf = (wanted) =>
      Math.log(1 + 1001 / Math.min(1001, texts.filter((words) => words.includes(wanted)).length));
    const queries = fc.tuple(fc.uniqueArray(word, { minLength: 2, maxLength: 6 }), fc.integer({ min: 1, max: 40 }));
    const common = [
      [['w1x', 'w2x'], 10],
      [['w1x', 'w2x', 'w3x'], 900],
    ];
    for (const [query, limit] of [...common, ...(await fc.sample(fc.noBias(queries), { seed: 2, numRuns: 40 }))]) {
      const weights = query.map(weightOf);
      const scoreOf = (words) =>
        query.reduce((sum, wanted, n) => {
          const count = words.filter((held) => held === wanted).length;
          // The record's name counts as two more words.
          return count > 0 ? sum + weights[n] + (0.5 * count) / (words.length + 2) : sum;
        }, 0);
      const best = texts
        .map(scoreOf)
        .filter(Boolean)
        .toSorted((a, b) => b - a)
        .slice(0, limit);
      const { rows } = await ask(user, `TEXT "${query.join(' ')}" FROM Note LIMIT ${limit}`);
      expect(rows.map(({ score }) => Number(score))).toEqual(best.map((score) => expect.closeTo(score, 3)));
    }
  });
});

describe('SCHEMA', () => {
  test('starts a model off with the entities and how to ask', async () => {
    const { rows, notes } = await ask(alice, 'SCHEMA');
    expect(rows).toMatchObject([
      { entity: 'Note', table: 'entities.note', columns: { name: 'text', body: 'text' }, records: 3 },
      { entity: 'Ticket', edges: { about: 'about' }, functions: { desk__comments: 'Comments on it.' }, records: 3 },
    ]);
    expect(notes).toContainEqual(expect.stringContaining('TEXT "words" FROM Entity'));
  });

  test('has facets', async () => {
    await server.apply({ kind: 'model', name: 'fast', api: 'openai-chat', model: 'm' });
    expect((await ask(alice, 'SCHEMA "ticket"')).rows).toMatchObject([{ schema: { properties: { title: text } } }]);
    expect((await ask(alice, 'SCHEMA "relations"')).rows).toEqual([{ relation: 'about', edges: 1 }]);
    expect((await ask(alice, 'SCHEMA "models"')).rows).toEqual([{ model: 'fast', use: 'chat', default: true }]);
    expect((await ask(alice, 'SCHEMA "modes"')).rows).toHaveLength(9);
    expect((await ask(alice, 'SCHEMA "pending"')).rows).toEqual([]);
  });
});

describe('what a caller may not see', () => {
  test('changes no row, score, count or suggestion', async () => {
    const queries = [
      'LOOKUP "T1", "Secret plan", "Secret plam"',
      'FUZZY LOOKUP "Secret", "T1"',
      'TEXT "printer jams ZX-9-Q" FROM Ticket',
      'SCHEMA',
      'SCHEMA "relations"',
      `select * from p8.get_entities(array['T1', 'Secret plan'])`,
    ];
    const replies = (user) => Promise.all(queries.map((query) => ask(user, query)));
    const [before, adminBefore] = [await replies(alice), await replies(admin)];
    for (const other of [bob, rival]) {
      await save(other, 'Ticket', [
        { name: 'T1', body: 'printer ZX-9-Q', about: 'T2' },
        { name: 'Secret plan', body: 'jams' },
      ]);
    }
    await save(admin, 'Salary', [{ name: 'Secret plan' }]);
    expect(await replies(alice)).toEqual(before);
    for (const [index, reply] of (await replies(admin)).entries()) expect(reply).not.toEqual(adminBefore[index]);
  });

  test.each(['TEXT "x" FROM Salary', 'SCHEMA "Salary"'])(
    '%s is refused as if there were no such entity',
    async (query) => {
      const { status, detail } = await ask(alice, query);
      expect([status, detail]).toEqual([
        400,
        expect.stringMatching(/^there is no \w+ "Salary"; write .*Note, Ticket$/),
      ]);
    },
  );

  test('changes as soon as visibility or roles do', async () => {
    const memo = { ...NOTE, name: 'Memo' };
    await server.apply(memo);
    await save(alice, 'Memo', [{ name: 'Offsite' }]);
    const seen = async () => [await names(bob, 'LOOKUP "Offsite"'), await names(rival, 'LOOKUP "Offsite"')];
    expect(await seen()).toEqual([[], []]);
    await server.apply({ ...memo, visibility: 'tenant' });
    expect(await seen()).toEqual([['Offsite'], []]);
    await server.apply({ ...memo, visibility: 'tenant', roles: ['admin'] });
    expect(await seen()).toEqual([[], []]);
  });

  test('a caller who may not read is refused', async () => {
    expect((await ask(await server.user('acme', 'robot', ['worker']), 'LOOKUP "T1"')).status).toBe(403);
  });
});

test.runIf(onPostgres)('a name that is a time is the same in every time zone', async () => {
  await server.apply({ ...NOTE, name: 'Shift', properties: { name: { ...text, format: 'date-time' } } });
  const name = '2026-01-01T00:00:00+00:00';
  await save(alice, 'Shift', [{ name }]);
  const login = await linkedLogin(server, 'acme', 'alice');
  await login.query(`set timezone = 'Asia/Tokyo'`);
  const { rows } = await login.query('select p8.lookup(array[$1])', [name]).finally(() => login.end());
  expect(rows[0].lookup.rows).toMatchObject([{ name }]);
});
