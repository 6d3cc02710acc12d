import type { CompiledModel } from '../../definitions/compiled.ts';
import { embed } from '../../models/openai-embeddings.ts';
import { Failure } from '../../values/errors.ts';
import type { StepHandler } from '../step.ts';
import { embedRecords } from './embed-records.ts';

export const embedStep: StepHandler<'embed'> = async (claim, context) => {
  const { input, spec, owner_id } = claim;
  if (spec.records || spec.topics) return embedRecords(claim, context);
  if (typeof input !== 'string') throw new Failure('embed: must be text');
  const model = await context.database
    .as(owner_id)
    .call<CompiledModel>('find_model', { name: spec.model, embedding: true });
  const [vector = []] = await embed(model, [input], context);
  return { result: vector };
};
