import { eventually } from './runs.ts';

let entities = 0;

/** Applies a new entity whose `body` is embedded, and returns its name, which is also its table's. */
export async function embeddedEntity(server, rest = {}) {
  const name = `doc${++entities}`;
  const properties = { name: { type: 'string' }, body: { type: 'string', 'x-embed': true }, tag: { type: 'string' } };
  await server.apply({ kind: 'agent', name, description: 'Documents.', properties, ...rest });
  return name;
}

export const embeddingModel = (scripted, name, rest = {}) => ({
  kind: 'model',
  name,
  api: 'openai-embeddings',
  model: name,
  base_url: scripted.url,
  dimensions: 256,
  ...rest,
});

async function succeed(client, path, body) {
  const reply = await client.post(path, body);
  if (reply.status >= 300) throw new Error(`${reply.status}: ${reply.body.detail}`);
  return reply.body;
}

export const save = (client, entity, records) => succeed(client, `/v1/entities/${entity}/records`, records);

export const ask = (client, query) => succeed(client, '/v1/query', { query });

export const namesFor = async (client, query) => (await ask(client, query)).rows.map(({ name }) => name);

/** What SCHEMA says of an entity's embeddings, a row for each model. */
export const progress = async (client, entity) =>
  (await ask(client, 'SCHEMA "pending"')).rows.filter((row) => row.entity === entity);

/** Waits until none of the entity's records is pending, and this many have failed. */
export const embedded = (client, entity, failed = 0) =>
  eventually(async () => {
    const rows = await progress(client, entity);
    if (rows.some((row) => row.pending > 0 || row.failed !== failed)) throw new Error(JSON.stringify(rows));
    return rows;
  });

/** A seeded generator of numbers from 0 to 1. */
export function seeded(seed) {
  return () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
}
