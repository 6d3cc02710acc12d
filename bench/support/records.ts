// Linked records with English-like word frequencies, over tenants of very different sizes.
import { callApi } from '../../packages/cli/remote.ts';
import { writeJson } from '../../packages/values/json.ts';
import { expectCount, milliseconds } from './measure.ts';
import type { BenchServer } from './server.ts';

export const EDGES_PER_RECORD = 10;
/** Each tenant's share of the records. */
const SHARES = [0.5, 0.3, 0.15, 0.045, 0.005];
const VOCABULARY = 20_000;
const WORDS_PER_RECORD = 30;
const BATCH = 1000;

export interface BenchTenant {
  tenantId: string;
  /** A member, who owns all of the tenant's records. They are named `recordName(0)` and up. */
  userId: string;
  key: string;
  records: number;
}

export const recordName = (n: number): string => `Article ${n}`;
export const recordCode = (n: number): string => `ZX-${n}-B`;
/** Word 1 is in most records, and word n is about n times rarer. */
export const word = (rank: number): string => `w${rank}x`;

/** The same numbers on every run. */
export function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export function articleEntity({ embed = false } = {}): object {
  const properties = {
    name: { type: 'string' },
    body: { type: 'string', 'x-embed': embed },
    cites: { type: 'array', items: { type: 'string' }, 'x-edge': 'cites' },
  };
  return { kind: 'agent', name: 'Article', description: 'An article.', properties };
}

function article(n: number, records: number, random: () => number): object {
  const words = Array.from({ length: WORDS_PER_RECORD }, () => word(Math.floor(VOCABULARY ** random())));
  const cites = new Set<string>();
  // Squaring makes the first records hubs.
  while (cites.size < EDGES_PER_RECORD) cites.add(recordName(Math.floor(random() ** 2 * records)));
  return { name: recordName(n), body: `${words.join(' ')} ${recordCode(n)}`, cites: [...cites] };
}

/** Applies `entity` and saves `total` records of it, at least 4,000. Gives the tenants, largest first. */
export async function loadArticles(
  server: BenchServer,
  total: number,
  entity: object = articleEntity(),
): Promise<{ tenants: BenchTenant[]; loadMilliseconds: number }> {
  await server.apply(entity);
  const tenants: BenchTenant[] = [];
  for (const [index, share] of SHARES.entries()) {
    const body = writeJson({ tenant: `tenant-${index}`, name: 'member', roles: ['member'] });
    const { id, key } = await callApi<{ id: string; key: string }>(server, 'POST', ['users'], { body });
    const [user] = await server.admin('select tenant_id from p8_core.users where id = $1', [id]);
    tenants.push({ tenantId: String(user?.tenant_id), userId: id, key, records: Math.round(total * share) });
  }

  const random = seededRandom(total);
  const loadMilliseconds = await milliseconds(async () => {
    for (const { userId, records } of tenants) {
      for (let first = 0; first < records; first += BATCH) {
        const length = Math.min(BATCH, records - first);
        const batch = Array.from({ length }, (_, n) => article(first + n, records, random));
        await server.engine.database.as(userId).call('save_records', { entity: 'Article', records: batch });
      }
    }
  });
  await server.admin('vacuum analyze');
  const [edges] = await server.admin('select count(*) from p8_core.edges');
  expectCount('edges', Number(edges?.count), total * EDGES_PER_RECORD);
  return { tenants, loadMilliseconds };
}
