import type { JsonObject } from '../../values/json.ts';
import { searchByMeaning } from '../query.ts';
import type { StepHandler } from '../step.ts';

/** Only SEMANTIC and SEARCH come here. They just read, so another attempt does no harm. */
export const p8qlStep: StepHandler<'p8ql'> = async ({ input, owner_id }, { database, ...context }) => {
  const asOwner = { ...context, database: database.as(owner_id) };
  const { rows, unresolved, truncated, notes = [] } = await searchByMeaning(asOwner, input as JsonObject);
  return { result: rows, response: { unresolved, truncated, notes } };
};
