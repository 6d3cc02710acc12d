// LOOKUP and TEXT under row-level security, against hand-written indexed queries on a copy of the records without it.
import { fight, type HandWritten } from './support/duel.ts';
import { expectCount } from './support/measure.ts';
import { type BenchTenant, loadArticles, recordCode, recordName, word } from './support/records.ts';
import { printTable, type Row } from './support/report.ts';
import { type BenchServer, startBenchServer } from './support/server.ts';

const SIZES = (process.env.RECORDS ?? '10000,100000').split(',').map(Number);
const ROUNDS = Number(process.env.ROUNDS ?? 200);

const PLAIN_COPY = [
  `create table public.plain as
   select id, tenant_id, owner_id, name, body, cites, created_at, updated_at, to_tsvector('english', name || ' ' || body) as words
   from entities.article`,
  'create index on public.plain (tenant_id, lower(name))',
  'create index on public.plain (tenant_id)',
  'create index on public.plain using gin (words)',
  'create extension btree_gin schema extensions',
  'create table public.keyed as table public.plain',
  'create index on public.keyed using gin (tenant_id, words)',
  'vacuum analyze public.plain, public.keyed',
  'checkpoint',
];
const COLUMNS = 'id, name, body, cites, owner_id, created_at, updated_at';
const GENERIC = 'plan_cache_mode=force_generic_plan';
const BY_WORDS = `select ${COLUMNS}, ts_rank(words, query) as score from public.plain, websearch_to_tsquery('english', $2) query
  where tenant_id = $1 and words @@ query order by score desc limit 10`;
const RIVALS: Record<Workload['mode'], HandWritten[]> = {
  LOOKUP: [
    {
      label: 'btree',
      sql: `select ${COLUMNS} from public.plain where tenant_id = $1 and lower(name) = lower($2)`,
      settings: [GENERIC],
    },
  ],
  TEXT: [
    { label: 'planned each time', sql: BY_WORDS, settings: ['plan_cache_mode=force_custom_plan'] },
    { label: 'planned once', sql: BY_WORDS, settings: [GENERIC] },
    {
      label: 'GIN alone',
      sql: BY_WORDS.replace('tenant_id = $1', '(tenant_id = $1) is true'),
      settings: [GENERIC, 'enable_seqscan=off'],
    },
    {
      label: 'GIN with the tenant',
      sql: BY_WORDS.replace('plain', 'keyed'),
      settings: [GENERIC, 'enable_seqscan=off'],
    },
    { label: "the tenant's rows", sql: BY_WORDS, settings: [GENERIC, 'enable_seqscan=off', 'enable_bitmapscan=off'] },
  ],
};

interface Workload {
  mode: 'LOOKUP' | 'TEXT';
  terms(n: number, tenant: BenchTenant): string[];
}

const anyRecord = (n: number, tenant: BenchTenant): number => (n * 7919) % tenant.records;
const WORKLOADS: Record<string, Workload> = {
  LOOKUP: { mode: 'LOOKUP', terms: (n, tenant) => [recordName(anyRecord(n, tenant))] },
  'TEXT, a code': { mode: 'TEXT', terms: (n, tenant) => [recordCode(anyRecord(n, tenant))] },
  'TEXT, a rare word': { mode: 'TEXT', terms: (n) => [word(1000 + n)] },
  'TEXT, a common word': { mode: 'TEXT', terms: (n) => [word(1 + (n % 3))] },
  'TEXT, a question': { mode: 'TEXT', terms: (n) => [2 + (n % 5), 20 + (n % 30), 200 + n, 2000 + n].map(word) },
};

async function compare(server: BenchServer, tenant: BenchTenant, { mode, terms }: Workload): Promise<Row> {
  const caller = server.engine.database.as(tenant.userId);
  const { row, mark } = await fight({
    databaseUrl: server.databaseUrl,
    questions: ROUNDS,
    async ours(n) {
      const query = { mode, terms: [terms(n, tenant).join(' ')], from: 'Article' };
      return (await caller.call<{ rows: { name: string }[] }>('query_mode', { query })).rows.map(({ name }) => name);
    },
    rivals: RIVALS[mode],
    parameters: (n) => [tenant.tenantId, terms(n, tenant).join(' or ')],
    // The two rank differently, so only the number of rows has to agree.
    mark: (names, truth) => Number(names.length === truth.length),
    passMark: 1,
  });
  expectCount('the share of answers with the right number of rows', mark, 1);
  return row;
}

for (const size of SIZES) {
  const server = await startBenchServer();
  try {
    const { tenants, loadMilliseconds } = await loadArticles(server, size);
    console.log(`${size} records and their edges, saved and indexed in ${(loadMilliseconds / 1000).toFixed(1)} s`);
    for (const statement of PLAIN_COPY) await server.admin(statement);
    const rows: Row[] = [];
    for (const tenant of tenants.filter((_, index) => index === 0 || index === tenants.length - 1)) {
      for (const [name, workload] of Object.entries(WORKLOADS)) {
        rows.push({ Query: name, "Tenant's records": tenant.records, ...(await compare(server, tenant, workload)) });
      }
    }
    printTable(rows);
  } finally {
    await server.close();
  }
}
