import type { JsonObject } from '../../values/json.ts';
import { narrowed, searchByMeaning } from '../query.ts';
import type { StepHandler } from '../step.ts';

/** Only SEMANTIC and SEARCH come here. They just read, so another attempt does no harm. */
export const p8qlStep: StepHandler<'p8ql'> = async ({ input, owner_id, spec }, { database, ...context }) => {
  const asOwner = { ...context, database: narrowed(database.as(owner_id), spec) };
  const { rows, unresolved, truncated, notes = [] } = await searchByMeaning(asOwner, input as JsonObject);
  return { result: rows, response: { unresolved, truncated, notes } };
};
