// LOOKUP and TEXT under row-level security, against hand-written indexed queries on a copy of the records without it.
import { postgresDriver } from '../packages/database/postgres.ts';
import { parseJson } from '../packages/values/json.ts';
import { expectCount, median, milliseconds } from './support/measure.ts';
import { type BenchTenant, loadArticles, recordCode, recordName, word } from './support/records.ts';
import { type BenchServer, startBenchServer } from './support/server.ts';

const SIZES = (process.env.RECORDS ?? '10000,100000').split(',').map(Number);
const ROUNDS = Number(process.env.ROUNDS ?? 300);
const WARM_UP = 20;

const PLAIN_COPY = [
  `create table public.plain as
   select id, tenant_id, owner_id, name, body, cites, created_at, updated_at, to_tsvector('english', name || ' ' || body) as words
   from entities.article`,
  'create index on public.plain (tenant_id, lower(name))',
  'create index on public.plain (tenant_id)',
  'create index on public.plain using gin (words)',
  'vacuum analyze public.plain',
];
const COLUMNS = 'id, name, body, cites, owner_id, created_at, updated_at';
const asJson = (sql: string): string => `select coalesce(json_agg(found), '[]') as value from (${sql}) found`;
const BY_NAME = asJson(`select ${COLUMNS} from public.plain where tenant_id = $1 and lower(name) = lower($2)`);
const BY_WORDS =
  asJson(`select ${COLUMNS}, ts_rank(words, websearch_to_tsquery('english', $2)) as score from public.plain
  where tenant_id = $1 and words @@ websearch_to_tsquery('english', $2) order by score desc limit 10`);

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

async function compare(server: BenchServer, tenant: BenchTenant, { mode, terms }: Workload): Promise<string> {
  const plain = postgresDriver({ connectionString: server.databaseUrl });
  const caller = server.engine.database.as(tenant.userId);
  const times = { ours: [] as number[], plain: [] as number[], empty: [] as number[] };
  for (let round = 0; round < WARM_UP + ROUNDS; round++) {
    const asked = terms(round, tenant);
    const query = { mode, terms: [asked.join(' ')], from: 'Article' };
    const found = { ours: 0, plain: 0, empty: 0 };
    const contenders = {
      ours: async () => (await caller.call<{ rows: unknown[] }>('query_mode', { query })).rows.length,
      plain: async () => {
        const [row] = await plain.query(mode === 'LOOKUP' ? BY_NAME : BY_WORDS, [tenant.tenantId, asked.join(' or ')]);
        return (parseJson(row?.value ?? '[]') as unknown[]).length;
      },
      empty: async () => (await plain.query('select $1::int', ['1'])).length,
    };
    for (const name of ['ours', 'plain', 'empty'] as const) {
      const time = await milliseconds(async () => {
        found[name] = await contenders[name]();
      });
      if (round >= WARM_UP) times[name].push(time);
    }
    expectCount(`rows for ${asked}`, found.ours, found.plain);
  }
  await plain.close();

  const [ours, handWritten, empty] = [median(times.ours), median(times.plain), median(times.empty)];
  const target = 1.5 * handWritten + empty;
  const verdict = `${ours <= target ? 'meets' : 'misses'} ${target.toFixed(2)}`;
  return `${ours.toFixed(2)} ms, hand-written ${handWritten.toFixed(2)}, empty ${empty.toFixed(2)}: ${verdict}`;
}

for (const size of SIZES) {
  const server = await startBenchServer();
  try {
    const { tenants, loadMilliseconds } = await loadArticles(server, size);
    console.log(`${size} records and their edges, saved and indexed in ${(loadMilliseconds / 1000).toFixed(1)} s`);
    for (const statement of PLAIN_COPY) await server.admin(statement);
    for (const tenant of tenants.filter((_, index) => index === 0 || index === tenants.length - 1)) {
      for (const [name, workload] of Object.entries(WORKLOADS)) {
        console.log(`  ${name}, in a tenant of ${tenant.records}: ${await compare(server, tenant, workload)}`);
      }
    }
  } finally {
    await server.close();
  }
}
