// SEMANTIC under row-level security, against the fastest hand-written query without it that is as good.
// The vectors are synthetic, in clusters that all tenants share, and are written straight to the table.
import { postgresDriver } from '../packages/database/postgres.ts';
import { parseJson } from '../packages/values/json.ts';
import { expectCount, median } from './support/measure.ts';
import { articleEntity, type BenchTenant, loadArticles, seededRandom } from './support/records.ts';
import { type BenchServer, startBenchServer } from './support/server.ts';

const SIZES = (process.env.RECORDS ?? '10000,100000').split(',').map(Number);
const DIMENSIONS = Number(process.env.DIMENSIONS ?? 512);
const ROUNDS = Number(process.env.ROUNDS ?? 200);
const CLUSTERS = 100;
const WANTED_RECALL = 0.95;
const VECTORS = 'p8_core.vectors_1';

const random = seededRandom(1);
const noise = (): number[] => Array.from({ length: DIMENSIONS }, () => random() - 0.5);
const centres = Array.from({ length: CLUSTERS }, noise);

function someVector(): number[] {
  const centre = centres[Math.floor(random() * CLUSTERS)] ?? [];
  return noise().map((value, n) => Number((value + (centre[n] ?? 0)).toFixed(6)));
}

async function writeVectors(server: BenchServer): Promise<void> {
  // The sweep's marks are taken back at once. A batch that beats that meets a 404 from our own server.
  const model = { kind: 'model', name: 'synthetic', api: 'openai-embeddings', model: 'none', dimensions: DIMENSIONS };
  await server.apply({ ...model, base_url: server.url });
  await server.admin('update p8_core.embedded_entities set swept_to = null');
  await server.admin('delete from p8_core.pending_records');

  const [index] = await server.admin(`select indexname, indexdef from pg_indexes where indexdef ~ 'hnsw'`);
  await server.admin(`drop index p8_core.${index?.indexname}`);
  const ids = (await server.admin('select id from entities.article order by id')).map(({ id }) => id);
  for (let first = 0; first < ids.length; first += 1000) {
    const given = Object.fromEntries(ids.slice(first, first + 1000).map((id) => [id, `[${someVector()}]`]));
    await server.admin(
      `insert into ${VECTORS} (record_id, tenant_id, owner_id, hash, entity_id, embedding)
       select id, tenant_id, owner_id, id, (select entity_id from p8_core.embedded_entities), value::extensions.vector
       from json_each_text($1) join entities.article on id = key::uuid`,
      [JSON.stringify(given)],
    );
  }
  await server.admin(
    `do $$ begin set local maintenance_work_mem = '1GB'; set local max_parallel_maintenance_workers = 0; ${index?.indexdef}; end $$`,
  );
  await server.admin('vacuum analyze');
}

type Search = (vector: number[]) => Promise<string[]>;

/** On a connection of its own, with its settings made beforehand. Without `efSearch` the search is exact. */
function handWritten(server: BenchServer, tenantId: string, efSearch?: number): Search & { close(): Promise<void> } {
  const settings = efSearch
    ? `-c enable_sort=off -c hnsw.iterative_scan=strict_order -c hnsw.ef_search=${efSearch}`
    : '';
  const driver = postgresDriver({
    connectionString: server.databaseUrl,
    options: `-c search_path=extensions -c jit=off ${settings}`,
  });
  const sql = `select json_agg(found) as value from (
      select id, name, body, cites, owner_id, created_at, updated_at, 1 - distance as score
      from (
        select record_id as id, (embedding <=> $2)${efSearch ? '' : ' + 0'} as distance from ${VECTORS}
        where tenant_id = $1 order by distance limit 10
      ) nearest join entities.article using (id)
    ) found`;
  const search: Search = async (vector) => {
    const [row] = await driver.query(sql, [tenantId, `[${vector}]`]);
    return (parseJson(row?.value ?? '[]') as { name: string }[]).map(({ name }) => name);
  };
  return Object.assign(search, { close: () => driver.close() });
}

async function compare(server: BenchServer, { tenantId, userId }: BenchTenant): Promise<string> {
  const caller = server.engine.database.as(userId);
  const ours: Search = async (embedding) => {
    const query = { mode: 'SEMANTIC', terms: ['text'], from: 'Article' };
    const { rows } = await caller.call<{ rows: { name: string }[] }>('query_mode', { query, embedding });
    expectCount('rows', rows.length, 10);
    return rows.map(({ name }) => name);
  };
  const exact = handWritten(server, tenantId);
  const indexed = [20, 40, 100, 200].map((ef) => [`ef_search ${ef}`, handWritten(server, tenantId, ef)] as const);

  const contenders: (readonly [string, Search])[] = [
    ['exact', exact],
    ...indexed,
    ['ours', ours],
    ['empty', () => server.engine.database.driver.query('select $1::int', ['1']).then(() => [])],
  ];
  const tallies = contenders.map(([name, search]) => ({ name, search, times: [] as number[], hits: 0 }));
  const queries = Array.from({ length: ROUNDS }, someVector);
  const truths: string[][] = [];
  for (const vector of queries) truths.push(await exact(vector));
  // By turns, so that all meet the same load, and on different queries, so that none warms the cache for the next.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [place, tally] of tallies.entries()) {
      const n = (round + place * 17) % ROUNDS;
      const start = performance.now();
      const names = await tally.search(queries[n] ?? []);
      tally.times.push(performance.now() - start);
      tally.hits += names.filter((name) => truths[n]?.includes(name)).length;
    }
  }
  await Promise.all([exact, ...indexed.map(([, search]) => search)].map((search) => search.close()));

  const results = tallies.map(({ name, times, hits }) => ({ name, time: median(times), recall: hits / (10 * ROUNDS) }));
  const [mine, empty] = results.splice(-2);
  const [best] = results.filter(({ recall }) => recall >= WANTED_RECALL).sort((a, b) => a.time - b.time);
  if (!best || !mine || !empty) throw new Error('the exact search disagrees with itself');
  const { time, recall } = mine;
  const target = 1.5 * best.time + empty.time;
  return [
    `${time.toFixed(2)} ms, recall@10 ${recall.toFixed(3)}`,
    `hand-written ${best.time.toFixed(2)} (${best.name}, recall ${best.recall.toFixed(3)}), empty ${empty.time.toFixed(2)}`,
    `${time <= target && recall >= WANTED_RECALL ? 'meets' : 'misses'} ${target.toFixed(2)}`,
  ].join('; ');
}

for (const size of SIZES) {
  const server = await startBenchServer();
  try {
    const { tenants } = await loadArticles(server, size, articleEntity({ embed: true }));
    await writeVectors(server);
    console.log(`${size} records with vectors of ${DIMENSIONS} dimensions`);
    for (const tenant of tenants) console.log(`  in a tenant of ${tenant.records}: ${await compare(server, tenant)}`);
  } finally {
    await server.close();
  }
}
