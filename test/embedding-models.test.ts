import { afterAll, expect, test } from 'vitest';
import { calls, holdNextCall, numbered, scripted } from './support/embedding-provider.ts';
import { embedded, embeddedEntity, embeddingModel, namesFor, progress, save } from './support/embeddings.ts';
import { startServer } from './support/server.ts';

const server = await startServer();
afterAll(() => server.close());
const doc = await embeddedEntity(server);

const indexes = async () =>
  (await server.admin(`select indexdef from pg_indexes where indexdef ~ 'hnsw'`)).map(
    ({ indexdef }) => /\w+_ops/.exec(indexdef)[0],
  );
const best = async (rest = '') => (await namesFor(server, `SEMANTIC "early number7" FROM ${doc} ${rest}`))[0];

test('records that came before any model are embedded once there is one, page by page', async () => {
  await save(server, doc, numbered(1100, 'early'));
  expect(await progress(server, doc)).toMatchObject([{ model: null, pending: 1100 }]);
  await expect(best()).rejects.toThrow(/400: there is no default embedding model.*write TEXT/);
  const first = embeddingModel(scripted, 'first');
  await expect(server.apply({ ...first, dimensions: undefined })).rejects.toThrow('dimensions: is required');
  await expect(server.apply({ ...first, dimensions: 4001 })).rejects.toThrow('must be at most 4000');

  const gate = holdNextCall();
  await server.apply(first);
  expect(await progress(server, doc)).toMatchObject([{ model: 'first', pending: 1100 }]);
  gate.release();
  await embedded(server, doc);
  expect(new Set(calls.flat()).size).toBe(1100);
  expect(await indexes()).toEqual(['vector_cosine_ops']);
  await server.admin(`delete from entities.${doc} where length(name) > 6`);
  expect(await best()).toBe('early7');
});

test('a changed model embeds again, unless its vectors would be the same', async () => {
  await server.apply(embeddingModel(scripted, 'first', { description: 'Words.', default: true }));
  expect(await progress(server, doc)).toMatchObject([{ pending: 0 }]);
  expect(calls).toEqual([]);

  await server.apply(embeddingModel(scripted, 'first', { dimensions: 3072, distance: 'l2', default: true }));
  await embedded(server, doc);
  expect(calls.flat()).toHaveLength(10);
  expect(await indexes()).toEqual(['halfvec_l2_ops']);
  expect(await best()).toBe('early7');
});

test('USING takes a model with `index: true`, which can then become the default without a gap', async () => {
  const second = embeddingModel(scripted, 'second', { distance: 'inner_product' });
  await server.apply(second);
  await expect(best('USING second')).rejects.toThrow(/400: .*lacks `index: true`; write USING first/);
  await expect(best('USING third')).rejects.toThrow('no embedding model "third"; write USING first');

  await server.apply({ ...second, index: true });
  expect(await embedded(server, doc)).toMatchObject([{ model: 'first' }, { model: 'second' }]);
  expect(await best('USING second')).toBe('early7');

  await server.apply([embeddingModel(scripted, 'first'), { ...second, default: true }]);
  expect(await progress(server, doc)).toMatchObject([{ model: 'second', pending: 0 }]);
  expect(await indexes()).toEqual(['vector_ip_ops']);
  expect(await best()).toBe('early7');
});

test("a query's vector is not compared with those of a model that replaced its own", async () => {
  const gate = holdNextCall();
  const asking = best();
  await gate.reached;
  await server.apply(embeddingModel(scripted, 'second', { model: 'other', default: true }));
  gate.release();
  await expect(asking).rejects.toThrow('409: the embedding model changed');
  await embedded(server, doc);
});

test('x-embed can be added and taken away', async () => {
  const apply = (body, tag) => {
    const text = (embed) => ({ type: 'string', 'x-embed': embed });
    return embeddedEntity(server, { name: doc, properties: { name: text(false), body: text(body), tag: text(tag) } });
  };
  await save(server, doc, { name: 'early3', body: 'early number3', tag: 'walrus' });
  await apply(true, true);
  await embedded(server, doc);
  expect(calls).toEqual([['walrus']]);

  await apply(false, true);
  await embedded(server, doc);
  expect(await namesFor(server, `SEMANTIC "walrus" FROM ${doc}`)).toEqual(['early3']);
  await apply(false, false);
  await expect(best()).rejects.toThrow('has no property with `x-embed: true`');
  await save(server, doc, { name: 'later', body: 'not embedded' });
  expect(await indexes()).toEqual([]);
});
