import { createHash } from 'node:crypto';
import type { EmbeddingCreateParams } from 'openai/resources/embeddings';
import { refuseIf } from './script.ts';

export function embeddings({ model, input, dimensions = 1536, encoding_format }: EmbeddingCreateParams): object {
  const texts = [input].flat().map(String);
  refuseIf(!texts.length || texts.includes(''), 'input cannot be an empty string');
  refuseIf(texts.length > 2048, 'input must have 2048 items or fewer');
  const data = texts.map((text, index) => {
    const vector = wordCounts(text, dimensions);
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
