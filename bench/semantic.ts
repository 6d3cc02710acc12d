// SEMANTIC under row-level security, against the fastest hand-written query without it that is as good.
// The vectors are synthetic, in clusters that all tenants share, and are written straight to the table.
import { fight, type HandWritten } from './support/duel.ts';
import { articleEntity, type BenchTenant, loadArticles, seededRandom } from './support/records.ts';
import { printTable, type Row } from './support/report.ts';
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
  await server.admin('checkpoint');
}

/** Without `efSearch` the search is exact. */
function handWritten(efSearch?: number): HandWritten {
  const indexed = ['enable_sort=off', 'hnsw.iterative_scan=relaxed_order', `hnsw.ef_search=${efSearch}`];
  return {
    label: efSearch ? `ef_search ${efSearch}` : 'exact',
    settings: ['plan_cache_mode=force_generic_plan', ...(efSearch ? indexed : ['enable_seqscan=off'])],
    sql: `select id, name, body, cites, owner_id, created_at, updated_at, 1 - distance as score
      from (
        select record_id as id, (embedding <=> $2)${efSearch ? '' : ' + 0'} as distance from ${VECTORS}
        where tenant_id = $1 order by distance limit 10
      ) nearest, lateral (select name, body, cites, owner_id, created_at, updated_at from entities.article where id = nearest.id offset 0) record
      order by distance + 0`,
  };
}

async function compare(server: BenchServer, { tenantId, userId, records }: BenchTenant): Promise<Row> {
  const caller = server.engine.database.as(userId);
  const query = { mode: 'SEMANTIC', terms: ['text'], from: 'Article' };
  const vectors = Array.from({ length: ROUNDS }, someVector);
  const { row, mark } = await fight({
    databaseUrl: server.databaseUrl,
    questions: ROUNDS,
    async ours(n) {
      const { rows } = await caller.call<{ rows: { name: string }[] }>('query_mode', { query, embedding: vectors[n] });
      return rows.map(({ name }) => name);
    },
    rivals: [undefined, 10, 20, 40, 70, 100, 130, 160, 200].map(handWritten),
    parameters: (n) => [tenantId, JSON.stringify(vectors[n])],
    mark: (names, truth) => names.filter((name) => truth.includes(name)).length / 10,
    passMark: WANTED_RECALL,
  });
  return { "Tenant's records": records, 'Recall@10': mark, ...row };
}

for (const size of SIZES) {
  const server = await startBenchServer();
  try {
    const { tenants } = await loadArticles(server, size, articleEntity({ embed: true }));
    await writeVectors(server);
    console.log(`${size} records with vectors of ${DIMENSIONS} dimensions`);
    const rows: Row[] = [];
    for (const tenant of tenants) rows.push(await compare(server, tenant));
    printTable(rows);
  } finally {
    await server.close();
  }
}
