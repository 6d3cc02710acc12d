import type { Routines } from '../database/database.ts';
import type { PlannedAction } from '../definitions/workflow/plan-rights.ts';
import { argumentsOf, type ToolCall, type ToolOffer, type ToolResult } from '../models/chat.ts';
import { tracedTool } from '../telemetry/gen-ai.ts';
import { Failure, Refusal } from '../values/errors.ts';
import { type Json, type JsonObject, writeJson } from '../values/json.ts';
import { requireApproval } from './control/approval.ts';
import { ACTIVATE } from './discovery/built-in.ts';
import type { Toolbox } from './loop.ts';

/** Anything that a model can call. */
export interface AgentTool extends ToolOffer {
  /** Throws a `Failure` or a `Refusal` to tell the model. Any other error interrupts the turn. */
  run(args: JsonObject, call: CallPlace): Promise<Json>;
  /** A call may change data. */
  writes?: boolean;
  /** Each call waits for a person's approval before it runs. */
  approval?: { approvers?: string[] };
  /** What the call will really be made with. It throws for a call that cannot run, so that nobody is asked about it. */
  shownArguments?(args: JsonObject): Promise<JsonObject>;
  /** The step that makes the same call in a plan. Without it, a plan cannot. */
  planned?: PlannedAction;
}

/** Which call this is. Models repeat ids, but the place is unique in the turn, and the key everywhere. */
export interface CallPlace {
  id: string;
  place: string;
  idempotencyKey: string;
}

/** About 12,000 tokens. A result is sent again with every later request in its window. */
const RESULT_CHARACTERS = 50_000;
/** OpenAI's limit, kept for every model so that an agent can change its model. */
export const MOST_TOOLS = 128;

export interface ToolboxOptions {
  /** Tools that the model is offered, but whose calls never get this far. */
  alsoOffered: ToolOffer[];
  /** Those that the turn has added so far, which are offered last. */
  activated(): AgentTool[];
  idempotencyKey: string;
  signal: AbortSignal;
  /** Acts as the run's owner. */
  database: Routines;
  lease: string;
}

export function toolbox(tools: AgentTool[], options: ToolboxOptions): Toolbox {
  const { alsoOffered, activated, idempotencyKey, signal, database, lease } = options;
  return {
    offers() {
      const offers = [...tools, ...alsoOffered, ...activated()];
      if (offers.length > MOST_TOOLS) {
        throw new Failure(
          `the agent has ${offers.length} tools with the built-in ones, over the limit of ${MOST_TOOLS}; name those it needs`,
        );
      }
      return offers.map(({ name, description, parameters }) => ({ name, description, parameters }));
    },

    async run(call, place) {
      try {
        const tool = find([...tools, ...activated()], call.name);
        const args = argumentsOf(call);
        const callKey = `${idempotencyKey}.${place}`;
        if (tool.approval) {
          const shown = { tool: tool.name, arguments: (await tool.shownArguments?.(args)) ?? args };
          await requireApproval(database, { lease, callKey, callId: call.id, ...shown, ...tool.approval });
        }
        const result = await tracedTool(tool.name, call.id, () =>
          tool.run(args, { id: call.id, place, idempotencyKey: callKey }),
        );
        const text = typeof result === 'string' && result.trim() ? result : writeJson(result);
        return { role: 'tool', call_id: call.id, text: cut(text), is_error: false };
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof Failure || error instanceof Refusal)) throw error;
        return failedCall(call, cut(error.message));
      }
    },
  };
}

export function failedCall(call: ToolCall, text: string): ToolResult {
  return { role: 'tool', call_id: call.id, text, is_error: true };
}

/** By its full name, or by its bare operation when that is unique. */
function find(tools: AgentTool[], name: string): AgentTool {
  const bare = tools.filter((tool) => tool.name.endsWith(`__${name}`));
  const found = tools.find((tool) => tool.name === name) ?? (bare.length === 1 ? bare[0] : undefined);
  if (found) return found;
  // The history shows what earlier turns activated, which this one does not have.
  const hint = tools.some((tool) => tool.name === ACTIVATE) ? ` in this turn; ${ACTIVATE} adds tools` : '';
  throw new Failure(`there is no tool named "${name}"${hint}`);
}

function cut(text: string): string {
  if (text.length <= RESULT_CHARACTERS) return text;
  const note = `[Cut: these are the first ${RESULT_CHARACTERS} of ${text.length} characters. Ask for less.]`;
  return `${text.slice(0, RESULT_CHARACTERS)}\n${note}`;
}
