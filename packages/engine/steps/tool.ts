import type { CompiledTool, CompiledToolServer } from '../../definitions/compiled.ts';
import { callTool } from '../../tools/call.ts';
import { Failure } from '../../values/errors.ts';
import type { StepHandler } from '../step.ts';

type Found = { tool: CompiledTool; server: CompiledToolServer } | null;

export const toolStep: StepHandler<'tool'> = async (claim, { database, outbound, signal }) => {
  const name = claim.spec.tool;
  const found = await database.as(claim.owner_id).call<Found>('get_tool', { name });
  if (!found) throw new Failure(`there is no tool ${name} that the run's owner may use`);
  const context = { outbound, signal, idempotencyKey: claim.idempotency_key };
  return { result: await callTool(found.tool, found.server, claim.input ?? {}, context) };
};
