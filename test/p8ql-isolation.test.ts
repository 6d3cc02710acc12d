// The strong form of isolation: what a caller is told is the same, to the last digit, with and without the hidden data.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { Database } from '../packages/database/database.ts';
import { postgresDriver } from '../packages/database/postgres.ts';
import { parseJson } from '../packages/values/json.ts';
import { describeOnPostgres, onPostgres } from './support/database.ts';
import { linkedLogin } from './support/logins.ts';
import { embeddingModel, linkedEntity, queryWithin, remember } from './support/memory.ts';
import { workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';
import { urlWith } from './support/urls.ts';

/** Each query, and the same as a call of its routine. VECTOR stands for the embedding of "secret harbour". */
const QUERIES = {
  'LOOKUP "Alpha", "Bridge", "Alphas"': "p8.lookup('{Alpha, Bridge, Alphas}')",
  'LOOKUP "Alpha" LIMIT 1': "p8.lookup('{Alpha}', 1)",
  'FUZZY LOOKUP "Alphaa", "Bridg"': "p8.lookup('{Alphaa, Bridg}', fuzzy => true)",
  'GRAPH "Alpha" DEPTH 3': "p8.graph('Alpha', 3)",
  'GRAPH "Bridges"': "p8.graph('Bridges')",
  'GRAPH "Alpha" TYPE knows': "p8.graph('Alpha', relation => 'knows')",
  'RELEVANCE "Alpha"': "p8.relevance('{Alpha}')",
  'PATH "Alpha", "Island"': "p8.path('{Alpha, Island}')",
  'PATH "Alpha", "Gamma"': "p8.path('{Alpha, Gamma}')",
  'PATH "Alpha", "Gamma", "Island"': "p8.path('{Alpha, Gamma, Island}')",
  'TEXT "secret harbour zx-9" FROM Note LIMIT 2': "p8.text_search('secret harbour zx-9', 'Note', 2)",
  'SEMANTIC "secret harbour" FROM Note LIMIT 4': "p8.semantic(VECTOR, 'Note', max_rows => 4)",
  'SEARCH "secret harbour" FROM Note': "p8.search('secret harbour', VECTOR, 'Note')",
  SCHEMA: 'p8.schema()',
  'SCHEMA "Note"': "p8.schema('Note')",
  'SCHEMA "relations"': "p8.schema('relations')",
  'SELECT count(*), max(body) FROM note':
    "(select json_agg(name order by name) from p8.get_entities('{Alpha, Bridge}'))",
  'SELECT * FROM p8.edges ORDER BY 1, 2, 3': '(select count(*) from p8.edges)',
};
const ABOUT_A_CLOSED_ENTITY = [
  'TEXT "secret" FROM Salary',
  'SEMANTIC "secret" FROM Salary',
  'SCHEMA "Salary"',
  'SELECT bod FROM salary',
];

let server, model, login, ann, bob, eve, boss, vector, before, after;
const workflows = {};

const ask = async (user, query) => (await user.post('/v1/query', { query })).body;
const call = (query) =>
  `select to_json(${QUERIES[query].replace('VECTOR', `'${JSON.stringify(vector)}'`)})::text as reply`;

const WAYS = {
  'the API': (query) => ask(ann, query),
  'a step': async (query) => {
    const { output, error } = await ann.run(workflows[query]);
    return error ? { error } : output;
  },
  // The embedded database has no logins.
  'the routine': async (query) => {
    const { rows } = await (login ? login.query(call(query)) : ask(ann, call(query)));
    return parseJson(rows[0].reply);
  },
};

async function replies(ways, queries) {
  const all = {};
  for (const [way, reply] of Object.entries(ways)) {
    for (const query of queries) all[`${query} through ${way}`] = await reply(query);
  }
  return all;
}

const everything = async () => ({
  ...(await replies(WAYS, Object.keys(QUERIES))),
  ...(await replies({ 'the API': WAYS['the API'] }, ABOUT_A_CLOSED_ENTITY)),
});

/** Twins of ann's names, a short cut between them, a near miss for suggestions, and better matches for her searches. */
async function hide(user, entity) {
  await remember(user, entity, [
    ['Alpha', 'secret harbour', 'Gamma'],
    ['Bridge', 'secret harbour', 'Alpha'],
    ['Island', 'secret zx-9', 'Alpha'],
    ['Alphas', 'harbour', 'Beta'],
    ...Array.from({ length: 60 }, (_, n) => [`Crowd ${n}`, `secret harbour ${n}`, 'Beta']),
  ]);
}

beforeAll(async () => {
  model = await startScriptedModel(() => ({}));
  server = await startServer();
  await server.apply([
    embeddingModel('words', model.url),
    linkedEntity('Note'),
    linkedEntity('Topic', { visibility: 'tenant' }),
  ]);
  [ann, bob, boss] = [
    await server.user('acme', 'ann'),
    await server.user('acme', 'bob'),
    await server.user('acme', 'boss', ['admin']),
  ];
  eve = await server.user('rival', 'eve', ['admin']);
  login = onPostgres && (await linkedLogin(server, 'acme', 'ann'));
  vector = (await ann.run(await workflowOf(server, [{ id: 'vector', embed: 'secret harbour' }]))).output;
  for (const p8ql of Object.keys(QUERIES)) {
    const output = { rows: '{{steps.ask.result}}', response: '{{steps.ask.response}}' };
    workflows[p8ql] = await workflowOf(server, [{ id: 'ask', p8ql }], { output });
  }

  await remember(bob, 'Topic', [['Beta', 'shared with the tenant', 'Gamma']]);
  await remember(ann, 'Note', [
    ['Alpha', 'a quiet harbour', 'Beta'],
    ['Gamma', 'an open secret, told twice over'],
    ['Island', 'far from any harbour or town', 'Bridge'],
  ]);
  before = await everything();

  await server.apply(linkedEntity('Salary', { visibility: 'tenant', roles: ['admin'] }));
  const hidden = [
    [eve, 'Note'],
    [eve, 'Topic'],
    [bob, 'Note'],
    [boss, 'Salary'],
  ];
  for (const [user, entity] of hidden) await hide(user, entity);
  const edge = { from: 'Alpha', relation: 'knows', to: 'Island' };
  expect((await bob.post('/v1/edges', [edge])).status).toBeLessThan(300);
  expect((await eve.post('/v1/edges', [{ ...edge, visibility: 'tenant' }])).status).toBeLessThan(300);
  after = await everything();
}, 180_000);
afterAll(async () => {
  if (login) await login.end();
  await Promise.all([server.close(), model.close()]);
});

describe.each(Object.keys(QUERIES))('%s', (query) => {
  test.each(Object.keys(WAYS))('through %s is unchanged by what is hidden', (way) => {
    const key = `${query} through ${way}`;
    expect(after[key]).toEqual(before[key]);
  });

  test('would have shown it', async () => {
    const own = before[`${query} through the API`];
    expect(own.rows).toEqual(before[`${query} through a step`].rows);
    expect(own).toHaveProperty('mode');
    expect(await ask(boss, query)).not.toEqual(own);
  });
});

test.each(ABOUT_A_CLOSED_ENTITY)('%s is refused as if the entity did not exist', async (query) => {
  const key = `${query} through the API`;
  expect(after[key]).toEqual({ ...before[key], status: 400 });
  expect(await ask(boss, query)).not.toEqual(after[key]);
});

test("a query held to some entities is unchanged by the caller's other records", async () => {
  const cat = await server.user('third', 'cat');
  const within = (query) => queryWithin(server, cat, ['Note'], query).catch(({ message }) => message);
  await remember(cat, 'Note', [
    ['Alpha', 'harbour', 'Beta'],
    ['Gamma', 'secret'],
    ['Island', 'far', 'Bridge'],
  ]);
  const [held, free] = [await replies({ within }, Object.keys(QUERIES)), await ask(cat, 'GRAPH "Alpha" DEPTH 3')];

  await hide(cat, 'Topic');
  expect(await replies({ within }, Object.keys(QUERIES))).toEqual(held);
  expect(held['GRAPH "Alpha" DEPTH 3 through within']).toHaveProperty('rows', []);
  expect(await ask(cat, 'GRAPH "Alpha" DEPTH 3')).not.toEqual(free);
});

test("another tenant's id finds nothing in any table or view", async () => {
  const { tenant_id } = (await eve.get('/v1/me')).body;
  const { rows } = await ask(eve, "select id from note where name = 'Bridge'");
  for (const query of [
    `select * from note where tenant_id = '${tenant_id}' or id = '${rows[0].id}'`,
    `select * from topic where owner_id = '${eve.id}'`,
    `select * from p8.edges where owner_id = '${eve.id}'`,
  ]) {
    expect((await ask(eve, query)).rows).not.toEqual([]);
    expect((await ask(boss, query)).rows).toEqual([]);
  }
});

describeOnPostgres('a pool of one', () => {
  test('keeps neither an identity nor its narrowing after a query fails', async () => {
    const name = `${login.name}_api`;
    await server.admin(`create role ${name} login password '${name}' in role p8_api`);
    const connectionString = urlWith(server.databaseUrl, { user: name, password: name });
    const database = new Database(postgresDriver({ connectionString, max: 1 }));
    const query = { mode: 'LOOKUP', terms: ['Alpha', 'Bridge', 'Alphas'] };
    try {
      const failing = { sql: 'select 1 / 0 from note', tables: ['entities.note'], entities: ['Note'] };
      await expect(database.as(eve.id).call('query_sql', failing)).rejects.toThrow('division by zero');
      await expect(database.call('query_mode', { query })).rejects.toThrow('nobody is signed in');
      await database.as(eve.id).call('query_mode', { query, entities: [] });
      expect(await database.as(ann.id).call('query_mode', { query })).toEqual(
        before['LOOKUP "Alpha", "Bridge", "Alphas" through the API'],
      );
    } finally {
      await database.close();
    }
  });
});
