import type { CompiledTool, CompiledToolServer } from '../definitions/compiled.ts';
import type { ModelContext } from '../models/connection.ts';
import { callTool } from '../tools/call.ts';
import { Failure } from '../values/errors.ts';
import type { AgentTool } from './toolbox.ts';

export interface ChosenTool {
  tool: CompiledTool;
  server: CompiledToolServer;
  /** The agent names this very tool, rather than its whole server. */
  named: boolean;
}

/** A tool that hangs is reported to the model, rather than taking all of the step's time. */
const TOOL_SECONDS = 60;

export function serverTool({ tool, server, named }: ChosenTool, { outbound, signal }: ModelContext): AgentTool {
  return {
    name: tool.name,
    description: tool.description,
    parameters: tool.parameters,
    async run(args, { idempotencyKey }) {
      if (tool.writes && !named) {
        throw new Failure(`not run: ${tool.name} changes data, and this agent's definition does not name it`);
      }
      const timeout = AbortSignal.timeout(TOOL_SECONDS * 1000);
      try {
        return await callTool(tool, server, args, {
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
