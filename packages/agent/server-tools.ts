import type { CompiledTool, CompiledToolServer } from '../definitions/compiled.ts';
import type { ModelContext } from '../models/connection.ts';
import { plainArguments } from '../tools/argument-names.ts';
import { callTool, checkArguments } from '../tools/call.ts';
import type { JsonObject } from '../values/json.ts';
import { withTimeout } from '../values/timeout.ts';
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
const TOOL_TIMEOUT = { seconds: 60, late: 'no reply in 60 s; the call may still have had its effect' };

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
    run: (args, { idempotencyKey }) =>
      withTimeout({ signal, ...TOOL_TIMEOUT }, (signal) =>
        callTool(tool, server, complete(args), { outbound, idempotencyKey, signal }),
      ),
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
