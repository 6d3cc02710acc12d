// GRAPH, PATH and RELEVANCE under row-level security: on ordinary records, and on the shapes that use up the budget.
import { expectCount, median, milliseconds, percentile } from './support/measure.ts';
import { type BenchTenant, EDGES_PER_RECORD, loadArticles, recordName } from './support/records.ts';
import { type BenchServer, startBenchServer } from './support/server.ts';

const SIZES = (process.env.RECORDS ?? '10000,100000').split(',').map(Number);
const ROUNDS = Number(process.env.ROUNDS ?? 30);
const WARM_UP = 3;
const CLIQUE = 300;
const BATCH = 10_000;

/** Each makes a query from a source of the tenant's names. */
type Workloads = Record<string, (any: () => string) => object>;

const ORDINARY: Workloads = {
  GRAPH: (any) => ({ mode: 'GRAPH', terms: [any()] }),
  'GRAPH DEPTH 2': (any) => ({ mode: 'GRAPH', terms: [any()], depth: 2 }),
  'GRAPH DEPTH 3 LIMIT 1000': (any) => ({ mode: 'GRAPH', terms: [any()], depth: 3, limit: 1000 }),
  'PATH, two names': (any) => ({ mode: 'PATH', terms: [any(), any()] }),
  'PATH, five names': (any) => ({ mode: 'PATH', terms: Array.from({ length: 5 }, any) }),
  RELEVANCE: (any) => ({ mode: 'RELEVANCE', terms: [any()] }),
};
const EXTREME: Workloads = {
  'GRAPH, at the hub': () => ({ mode: 'GRAPH', terms: ['hub'] }),
  'PATH, through the hub': (any) => ({ mode: 'PATH', terms: [any(), any()] }),
  'RELEVANCE, at the hub': () => ({ mode: 'RELEVANCE', terms: ['hub'] }),
  'RELEVANCE, beside the hub': (any) => ({ mode: 'RELEVANCE', terms: [any()] }),
  'GRAPH, in the clique': () => ({ mode: 'GRAPH', terms: ['k0'], depth: 20, limit: 1000 }),
  'RELEVANCE, in the clique': () => ({ mode: 'RELEVANCE', terms: ['k0'] }),
};

/** A clique, and a hub with `hubEdges` edges to the tenant's records. */
async function addExtremes(server: BenchServer, { userId, records }: BenchTenant, hubEdges: number): Promise<void> {
  const caller = server.engine.database.as(userId);
  const names = Array.from({ length: CLIQUE }, (_, n) => `k${n}`);
  const clique = names.map((name, n) => ({ name, cites: names.slice(0, n) }));
  await caller.call('save_records', { entity: 'Article', records: [{ name: 'hub' }, ...clique] });

  const spoke = (n: number): object => ({
    from: 'hub',
    relation: `r${Math.floor(n / records)}`,
    to: recordName(n % records),
  });
  for (let first = 0; first < hubEdges; first += BATCH) {
    const edges = Array.from({ length: BATCH }, (_, n) => spoke(first + n));
    expectCount('edges saved', await caller.call<number>('save_edges', { edges }), BATCH);
  }
  await server.admin('vacuum analyze');
}

async function time(server: BenchServer, { userId, records }: BenchTenant, workloads: Workloads): Promise<void> {
  const caller = server.engine.database.as(userId);
  let drawn = 0;
  const any = (): string => recordName((++drawn * 7919) % records);

  for (const [name, queryOf] of Object.entries(workloads)) {
    const times: number[] = [];
    const replies: { rows: unknown[]; notes?: string[] }[] = [];
    for (let round = 0; round < WARM_UP + ROUNDS; round++) {
      times.push(
        await milliseconds(async () => replies.push(await caller.call('query_mode', { query: queryOf(any) }))),
      );
    }
    expectCount(`${name}: empty replies`, replies.filter(({ rows }) => rows.length === 0).length, 0);
    const cut = replies.slice(WARM_UP).filter(({ notes }) => notes?.join().includes('more edges than')).length;
    const [middle, worst] = [median(times.slice(WARM_UP)), percentile(times.slice(WARM_UP), 1)];
    console.log(
      `  ${name}: median ${middle.toFixed(1)} ms, worst ${worst.toFixed(1)}; ${cut} of ${ROUNDS} over budget`,
    );
  }
}

for (const size of SIZES) {
  const server = await startBenchServer();
  try {
    const [tenant] = (await loadArticles(server, size)).tenants as [BenchTenant];
    const edges = size * EDGES_PER_RECORD;
    console.log(`${size} records and ${edges} edges, asked in a tenant of ${tenant.records}`);
    await time(server, tenant, ORDINARY);
    await addExtremes(server, tenant, edges);
    console.log(`With a hub of ${edges} more edges, and a clique of ${CLIQUE}`);
    await time(server, tenant, EXTREME);
  } finally {
    await server.close();
  }
}
