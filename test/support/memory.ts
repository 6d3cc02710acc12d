import { runQuery } from '../../packages/engine/query.ts';
import { eventually } from './runs.ts';

export const embeddingModel = (name, base_url, rest = {}) => ({
  kind: 'model',
  name,
  api: 'openai-embeddings',
  model: name,
  base_url,
  dimensions: 64,
  ...rest,
});

/** An entity whose `body` is embedded, and whose `parent` is an edge. */
export const linkedEntity = (name, rest = {}) => ({
  kind: 'agent',
  name,
  description: `A ${name}.`,
  properties: {
    name: { type: 'string' },
    body: { type: 'string', 'x-embed': true },
    parent: { type: 'string', 'x-edge': 'part_of' },
  },
  ...rest,
});

/** Saves rows of `[name, body, parent]`, and waits until they are embedded. */
export async function remember(user, entity, rows) {
  const records = rows.map(([name, body, parent]) => ({ name, body, parent }));
  const saved = await user.post(`/v1/entities/${entity}/records`, records);
  if (saved.status >= 300) throw new Error(saved.text);
  await eventually(async () => {
    const { body, text } = await user.post('/v1/query', { query: 'SCHEMA "pending"' });
    if (!body.rows?.every(({ pending }) => pending === 0)) throw new Error(text);
  });
}

/** As an agent with `entities` asks. */
export async function queryWithin({ engine }, user, entities, text) {
  const outbound = engine.network.forTenant((await user.get('/v1/me')).body.tenant_id);
  return runQuery({ database: engine.database.as(user.id), outbound, signal: new AbortController().signal }, text, {
    entities,
  });
}
