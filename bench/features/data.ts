import { range } from '../contest/jobs.ts';
import { until } from '../support/measure.ts';
import { type Feature, newName } from './feature.ts';
import { countOf, type World } from './world.ts';

const USUAL_RECORDS = 500;
const TOPICS = ['harbour', 'glacier', 'orchard', 'foundry', 'monsoon'];
export const DIMENSIONS = 16;

/** Synthetic: only the time of a search is measured here. */
export const vectorOf = (text: string): number[] =>
  range(DIMENSIONS).map((n) =>
    Math.sin((n + 1) * Buffer.from(text).reduce((sum, byte) => (sum * 31 + byte) % 9973, 1)),
  );

/** A ring: each is next to the one after. */
const notes = (prefix: string, size: number): object[] =>
  range(size).map((n) => ({
    name: `${prefix} ${n}`,
    body: `A report on the ${TOPICS[n % TOPICS.length]}, number ${n}.`,
    next: `${prefix} ${(n + 1) % size}`,
  }));

function entity(name: string, embed: boolean): object {
  const properties = {
    name: { type: 'string' },
    body: { type: 'string', 'x-embed': embed },
    next: { type: 'string', 'x-edge': 'next' },
  };
  return { kind: 'agent', name, description: 'A note.', properties };
}

const filled = new WeakSet<World>();

async function fillOnce(world: World, size: number): Promise<void> {
  if (filled.has(world)) return;
  filled.add(world);
  await world.server.apply(entity('Note', true));
  await world.http('entities/Note/records', notes('Note', size));
  await until(
    'embeddings',
    async () => (await world.sql(`select from p8.runs where kind = 'builtin' and finished_at is null`)).length === 0,
  );
  await world.server.admin('analyze');
}

const VECTOR = `'${JSON.stringify(vectorOf('glacier'))}'`;
/** The query, the same as a SQL routine, and its rows. */
const QUERIES: [query: string, routine: string, rows: number][] = [
  ['LOOKUP "Note 7"', `p8.lookup(array['Note 7'])`, 1],
  ['FUZZY LOOKUP "Notte 7" LIMIT 1', `p8.lookup(array['Notte 7'], 1, true)`, 1],
  ['GRAPH "Note 7" DEPTH 3 LIMIT 5', `p8.graph('Note 7', 3, null, 5)`, 5],
  ['RELEVANCE "Note 7" LIMIT 3', `p8.relevance(array['Note 7'], null, 3)`, 3],
  ['PATH "Note 7", "Note 10" LIMIT 1', `p8.path(array['Note 7', 'Note 10'], null, null, 1)`, 1],
  ['TEXT "glacier" FROM Note LIMIT 5', `p8.text_search('glacier', 'Note', 5)`, 5],
  ['SEMANTIC "glacier" FROM Note LIMIT 5', `p8.semantic(${VECTOR}, 'Note', null, 5)`, 5],
  ['SEARCH "glacier" FROM Note LIMIT 5', `p8.search('glacier', ${VECTOR}, 'Note', null, 5)`, 5],
  ['SCHEMA', 'p8.schema()', Number.NaN],
  [
    'SELECT name FROM entities.note ORDER BY body LIMIT 5',
    `json_build_object('rows', array(select name from entities.note order by body limit 5))`,
    5,
  ],
];

const queryFeatures = QUERIES.map(
  ([query, routine, rows]): Feature => ({
    name: `\`${query}\``,
    unit: 'records',
    usual: USUAL_RECORDS,
    async setUp(world, size) {
      const { http, cli, sql } = world;
      await fillOnce(world, size);
      const overHttp = async (): Promise<number> => (await http('query', { query })).rows.length;
      // Where the catalogue decides the count, the ways have to agree on it.
      const expected = Number.isNaN(rows) ? Math.max(1, await overHttp()) : rows;
      return () => ({
        expected,
        http: overHttp,
        client: async () => (await world.client.query(query)).rows.length,
        cli: async () => (await cli('query', query)).rows.length,
        sql: async () => Number((await sql(`select json_array_length(${routine} -> 'rows') as count`))[0]?.count),
      });
    },
  }),
);

export const dataFeatures: Feature[] = [
  ...queryFeatures,
  {
    name: 'list records',
    unit: 'records',
    usual: 50,
    async setUp({ server, http, client, sql }, size) {
      await server.apply(entity('Page', false));
      await http('entities/Page/records', notes('Page', size));
      return () => ({
        expected: size,
        http: async () => (await http(`entities/Page/records?limit=${size}`)).items.length,
        client: () => countOf(client.repository('Page').list()),
        sql: async () => (await sql('select * from entities.page')).length,
      });
    },
  },
  {
    name: 'save records',
    unit: 'records, each with an edge',
    usual: 100,
    async setUp({ server, http, client, cli, sql, file }, size) {
      await server.apply(entity('Draft', false));
      return () => {
        const prefix = newName();
        const records = notes(prefix, size);
        return {
          expected: size,
          http: async () => (await http('entities/Draft/records', records)).saved,
          client: async () => (await client.repository<object>('Draft').save(records)).saved,
          cli: async () => (await cli('load', 'Draft', file(records))).saved,
          sql: async () =>
            Number((await sql(`select p8.save_records('Draft', $1) as saved`, JSON.stringify(records)))[0]?.saved),
        };
      };
    },
  },
  {
    name: 'save edges',
    unit: 'edges',
    usual: 100,
    setUp:
      async ({ http, client }, size) =>
      () => {
        const relation = newName();
        const edges = range(size).map((n) => ({ from: `Note ${n}`, relation, to: `Note ${2 * n + 1}` }));
        return {
          expected: size,
          http: async () => (await http('edges', edges)).saved,
          client: async () => (await client.edges.save(edges)).saved,
        };
      },
  },
];
