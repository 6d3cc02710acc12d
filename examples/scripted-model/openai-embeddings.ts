import { createHash } from 'node:crypto';
import type { EmbeddingCreateParams } from 'openai/resources/embeddings';
import { refuseIf } from './script.ts';

/** Gives a vector for each text. It throws a `BadRequest` to refuse them, and anything else for an outage. */
export type Embedder = (texts: string[], model: string, dimensions: number) => Promise<ArrayLike<number>[]>;

export const countWords: Embedder = async (texts, _model, dimensions) =>
  texts.map((text) => wordCounts(text, dimensions));

export async function embeddings(
  { model, input, dimensions = 1536, encoding_format }: EmbeddingCreateParams,
  embedder: Embedder,
): Promise<object> {
  const texts = [input].flat().map(String);
  refuseIf(!texts.length || texts.includes(''), 'input cannot be an empty string');
  refuseIf(texts.length > 2048, 'input must have 2048 items or fewer');
  const data = (await embedder(texts, model, dimensions)).map((numbers, index) => {
    const vector = Float32Array.from(numbers);
    const embedding = encoding_format === 'base64' ? Buffer.from(vector.buffer).toString('base64') : [...vector];
    return { object: 'embedding', index, embedding };
  });
  const tokens = Math.ceil(texts.join('').length / 4);
  return { object: 'list', model, data, usage: { prompt_tokens: tokens, total_tokens: tokens } };
}

/** Texts that share words come out close. It knows nothing of meaning. */
function wordCounts(text: string, dimensions: number): Float32Array {
  const counts = new Float32Array(dimensions);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [text]) {
    const place = createHash('sha256').update(word).digest().readUInt32BE() % dimensions;
    counts[place] = (counts[place] ?? 0) + 1;
  }
  const length = Math.hypot(...counts);
  return counts.map((count) => count / length);
}
