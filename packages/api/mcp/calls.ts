import type { RunState } from '../../engine/following/updates.ts';
import { runQuery } from '../../engine/query.ts';
import { Refusal } from '../../values/errors.ts';
import type { JsonObject } from '../../values/json.ts';
import { check } from '../input.ts';
import type { Call } from '../route.ts';
import { QueryBody } from '../routes/query.ts';
import { awaitRun, takeTurn } from '../turns.ts';
import { AgentArguments, RunArguments, WAIT_SECONDS } from './tools.ts';

export interface Outcome {
  value: object;
  isError: boolean;
}

/** Does what the tool's own route would. The database decides whether the caller may, whatever was listed. */
export async function callTool(call: Call, tool: string, args: JsonObject): Promise<Outcome> {
  const { caller, database, engine, request } = call;
  const [, kind, name = ''] = /^(agent|workflow)__(.+)$/.exec(tool) ?? [];
  if (kind === 'agent') {
    return outcomeOf(await takeTurn(call, { agent: name, input: check(AgentArguments, args) }, WAIT_SECONDS));
  }
  if (kind === 'workflow') {
    const { id } = await engine.start(caller.id, { kind, name, input: args });
    return outcomeOf(await awaitRun(call, id, WAIT_SECONDS));
  }
  if (tool === 'get_run') {
    const { run, wait } = check(RunArguments, args);
    return outcomeOf(await awaitRun(call, run, wait));
  }
  if (tool === 'query') {
    const context = { database, outbound: engine.network.forTenant(caller.tenant_id), signal: request.signal };
    return { value: await runQuery(context, check(QueryBody, args).query), isError: false };
  }
  throw new Refusal('not_found', `there is no tool "${tool.slice(0, 200)}"`);
}

function outcomeOf({ run, kind, status, output, error, approvals, summary }: RunState): Outcome {
  return {
    value: { run, status, output, error, approvals, ...(kind === 'agent' && summary) },
    isError: status === 'failed' || status === 'cancelled',
  };
}
