import { requireApproval } from '../../agent/control/approval.ts';
import { offeredArguments } from '../../agent/server-tools.ts';
import type { CompiledTool, CompiledToolServer } from '../../definitions/compiled.ts';
import { tracedTool } from '../../telemetry/gen-ai.ts';
import { callTool, checkArguments } from '../../tools/call.ts';
import { Failure } from '../../values/errors.ts';
import { isJsonObject } from '../../values/json.ts';
import type { StepHandler } from '../step.ts';

type Found = { tool: CompiledTool; server: CompiledToolServer } | null;

export const toolStep: StepHandler<'tool'> = async (claim, { database, outbound, signal }) => {
  const { tool: name, bind, approval } = claim.spec;
  const asOwner = database.as(claim.owner_id);
  const found = await asOwner.call<Found>('get_tool', { name });
  if (!found) throw new Failure(`there is no tool ${name} that the run's owner may use`);

  const given = claim.input ?? {};
  if (!isJsonObject(given)) throw new Failure(`the arguments of ${name} are not valid: must be an object`);
  const args = offeredArguments(found.tool, bind).complete(given);
  if (approval) {
    await checkArguments(found.tool, args);
    const call = { callKey: claim.idempotency_key, callId: claim.name, tool: name, arguments: args };
    await requireApproval(asOwner, { lease: claim.lease, ...call, ...approval });
  }
  const context = { outbound, signal, idempotencyKey: claim.idempotency_key };
  return {
    result: await tracedTool(found.tool.name, undefined, () => callTool(found.tool, found.server, args, context)),
  };
};
