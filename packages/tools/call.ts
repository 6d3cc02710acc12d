import type { CompiledTool, CompiledToolServer } from '../definitions/compiled.ts';
import type { Outbound } from '../outbound/outbound.ts';
import { resultOf } from '../outbound/result.ts';
import { describeIssue, Failure } from '../values/errors.ts';
import type { Json, JsonObject } from '../values/json.ts';
import { validatorFor } from '../values/json-schema.ts';
import { LIMITS } from '../values/limits.ts';
import type { HttpCall } from './openapi/http-call.ts';
import { buildRequest } from './openapi/request.ts';

export interface ToolContext {
  outbound: Outbound;
  signal: AbortSignal;
  idempotencyKey: string;
}

export async function checkArguments<Args extends Json>(tool: CompiledTool, args: Args): Promise<Args> {
  const issues = (await validatorFor(tool.parameters))(args);
  if (issues.length > 0) {
    throw new Failure(`the arguments of ${tool.name} are not valid: ${issues.map(describeIssue).join('; ')}`);
  }
  return args;
}

/** The tool's result. Arguments that do not fit its schema are a final `Failure`, and nothing is sent. */
export async function callTool(
  tool: CompiledTool,
  server: CompiledToolServer,
  args: Json,
  { outbound, signal, idempotencyKey }: ToolContext,
): Promise<Json> {
  await checkArguments(tool, args);
  if (tool.call.protocol === 'mcp') {
    const { callMcpTool } = await import('./mcp/call.ts');
    return callMcpTool(tool, server, args as JsonObject, { outbound, signal, idempotencyKey });
  }
  const request = await buildRequest(tool.call as HttpCall, server, args as JsonObject);
  const headers = { ...request.headers, 'idempotency-key': idempotencyKey };
  return resultOf(await outbound.send({ ...request, headers, maxBytes: LIMITS.resultBytes, signal }));
}
