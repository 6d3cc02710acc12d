import type { CompiledTool, CompiledToolServer } from '../definitions/compiled.ts';
import type { ModelContext } from '../models/connection.ts';
import { plainArguments } from '../tools/argument-names.ts';
import { callTool, checkArguments } from '../tools/call.ts';
import { Failure } from '../values/errors.ts';
import type { JsonObject } from '../values/json.ts';
import { type Binding, bindArguments } from './discovery/bind.ts';
import type { AgentTool } from './toolbox.ts';

export interface ServedTool {
  tool: CompiledTool;
  server: CompiledToolServer;
}

export interface ChosenTool extends ServedTool {
  /** The agent names this very tool, rather than its whole server. */
  named: boolean;
}

/** A tool that hangs is reported to the model, rather than taking all of the step's time. */
const TOOL_SECONDS = 60;

/** `bind` is the values that the agent's definition fixes for this server. */
export function serverTool(
  chosen: ChosenTool,
  bind: JsonObject | undefined,
  { outbound, signal }: ModelContext,
): AgentTool {
  const { tool, server } = chosen;
  const { parameters, complete } = offeredArguments(tool, bind);
  const approval = needsApproval(chosen) ? { approvers: server.approvers } : undefined;
  return {
    name: tool.name,
    description: tool.description,
    parameters,
    writes: tool.writes,
    approval,
    shownArguments: (args) => checkArguments(tool, complete(args)),
    planned: { server: server.name, tool: tool.name, bind, approval },
    async run(args, { idempotencyKey }) {
      const timeout = AbortSignal.timeout(TOOL_SECONDS * 1000);
      try {
        return await callTool(tool, server, complete(args), {
          outbound,
          idempotencyKey,
          signal: AbortSignal.any([signal, timeout]),
        });
      } catch (error) {
        throw timeout.aborted
          ? new Failure(`no reply in ${TOOL_SECONDS} s; the call may still have had its effect`)
          : error;
      }
    },
  };
}

/** The arguments as a model is offered them, which is how it writes them in a call and in a plan alike. */
export function offeredArguments(tool: CompiledTool, bind: JsonObject | undefined): Binding {
  const bound = bindArguments(tool.parameters, bind);
  const { parameters, restore } = plainArguments(bound.parameters);
  return { parameters, complete: (args) => bound.complete(restore(args)) };
}

function needsApproval({ tool: { writes }, server, named }: ChosenTool): boolean {
  return { auto: writes && !named, writes, always: true, never: false }[server.approval];
}
