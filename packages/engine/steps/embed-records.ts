// The step of the built-in workflows `embed_records` and `embed_topics`. Each lease embeds one batch of pending text.
import type { CompiledModel } from '../../definitions/compiled.ts';
import { embed } from '../../models/openai-embeddings.ts';
import { Failure, Pause } from '../../values/errors.ts';
import { type Json, writeJson } from '../../values/json.ts';
import type { StepHandler } from '../step.ts';

/** What `p8_core.take_embedding_batch` gives. */
interface Batch {
  model: CompiledModel;
  records: Json;
  /** Texts, by hash. */
  chunks: Record<string, string>;
  full: boolean;
}

/** Lets a load that writes a row at a time fill the next batch. */
const GATHER_SECONDS = 0.5;
const LAST_ATTEMPT = 3;
const HARMLESS_TEXT = 'test';

export const embedRecords: StepHandler<'embed'> = async ({ lease, attempt, spec }, { database, outbound, signal }) => {
  const batch = spec.topics ? 'topic_batch' : 'embedding_batch';
  const { model, records, chunks, full } = await database.call<Batch>(`take_${batch}`, { lease });
  // A vector travels as text, which Postgres reads far faster than a JSON array.
  const vectors: Record<string, string> = {};
  const refusals: Record<string, string> = {};

  // The SDK leaves a listener on each signal that it is given.
  const request = (texts: string[]): Promise<number[][]> =>
    embed(model, texts, { outbound, signal: AbortSignal.any([signal]) });

  /** A provider refuses a whole request for one text, and some answer that with a 500. Halving finds the text. */
  async function embedChunks(entries: [hash: string, text: string][]): Promise<void> {
    const [first] = entries;
    if (!first) return;
    try {
      const texts = entries.map(([, text]) => text);
      const embedded = await request(texts);
      for (const [index, [hash]] of entries.entries()) vectors[hash] = writeJson(embedded[index]);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const { retryable, uncertain } = error.traits;
      if (retryable && !(uncertain && attempt >= LAST_ATTEMPT)) throw error;
      // If this fails too, no text is to blame.
      await request([HARMLESS_TEXT]);
      if (entries.length === 1) refusals[first[0]] = error.message;
      else for (const half of halves(entries)) await embedChunks(half);
    }
  }

  let over = false;
  try {
    await embedChunks(Object.entries(chunks));
  } finally {
    // What has been paid for is kept, even if the rest failed.
    over = await database.call<boolean>(`store_${batch}`, { lease, records, vectors, refusals });
  }
  if (!over) throw new Pause('more records are pending', full ? 0 : GATHER_SECONDS);
  return { result: null };
};

function halves<Item>(items: Item[]): Item[][] {
  const middle = Math.ceil(items.length / 2);
  return [items.slice(0, middle), items.slice(middle)];
}
