import type { CompiledModel } from '../definitions/compiled.ts';
import { tracedModel } from '../telemetry/gen-ai.ts';
import { Failure } from '../values/errors.ts';
import { type Connection, type ModelContext, withConnection } from './connection.ts';

/** A vector for each text, in order, from one request. */
export async function embed(model: CompiledModel, texts: string[], context: ModelContext): Promise<number[][]> {
  if (model.api !== 'openai-embeddings') throw new Failure(`model ${model.name} is a chat model, and cannot embed`);
  if (texts.some((text) => !text.trim())) throw new Failure('the text to embed is empty');
  const { default: OpenAI } = await import('openai');
  const body = {
    model: model.model,
    input: texts,
    // The one model of OpenAI's that refuses to be told its size.
    dimensions: model.model === 'text-embedding-ada-002' ? undefined : model.dimensions,
    // The SDK would ask for base64, which not every compatible server writes.
    encoding_format: 'float' as const,
  };
  const exchange = async (
    connection: Connection,
  ): Promise<{ vectors: number[][]; usage: { input_tokens: number } }> => {
    const { data, usage } = await connection.client(OpenAI).embeddings.create(body, connection.send(body));
    const vectors = data.toSorted((a, b) => a.index - b.index).map(({ embedding }) => embedding);
    if (vectors.length !== texts.length) throw new Failure(`gave ${vectors.length} vectors for ${texts.length} texts`);
    const odd = vectors.find(({ length }) => length !== (model.dimensions ?? length));
    if (odd) throw new Failure(`gave a vector of ${odd.length} dimensions, not the ${model.dimensions} it declares`);
    if (!vectors.every((vector) => vector.every(Number.isFinite) && vector.some(Boolean))) {
      throw new Failure('gave a vector that is all zeros, or not all numbers');
    }
    return { vectors, usage: { input_tokens: usage?.prompt_tokens ?? 0 } };
  };
  return (await tracedModel(model, () => withConnection(model, context, exchange))).vectors;
}
