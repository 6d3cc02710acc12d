import type { Routines } from '../database/database.ts';
import { chatModel } from '../models/chat-model.ts';
import type { ModelContext } from '../models/connection.ts';
import { Failure } from '../values/errors.ts';
import type { Json, JsonObject } from '../values/json.ts';
import { answerRules } from './answer.ts';
import { delegateTool, within } from './control/delegate.ts';
import { type PlanRunner, planTool } from './control/plan.ts';
import { runTurn, type TurnEvent } from './loop.ts';
import { serverTool } from './server-tools.ts';
import { type Beginning, beginTurn, type Opening, turnStore } from './store.ts';
import { toolbox } from './toolbox.ts';

export interface TurnRequest extends Opening {
  /** The step's. Each tool call's key starts with it. */
  idempotencyKey: string;
  /** In place of the agent's. */
  limit?: number;
  /** The step's. The answer has to fit this as well as the agent's own. */
  outputSchema: JsonObject | null;
  /** Holds the agent and its delegates to these entities, as well as to their own. */
  confinedTo?: string[];
}

export interface TurnContext extends ModelContext {
  /** Acts as the run's owner. */
  database: Routines;
  emit?(event: TurnEvent): void;
  /** When this process has to stop, in epoch milliseconds. */
  deadline: number;
  runPlan: PlanRunner;
  via?: TurnEvent['via'];
}

/** Takes or resumes the turn of the step that holds the lease, and gives its text or its validated object. */
export async function takeTurn(request: TurnRequest, context: TurnContext): Promise<Json> {
  const { idempotencyKey, limit, outputSchema, confinedTo, ...opening } = request;
  const { database, signal, emit = () => {} } = context;
  const begun = await beginTurn(database, opening);
  if ('output' in begun) return begun.output;

  const { agent } = begun;
  agent.entities = within(agent.entities, confinedTo);
  const delegator = { lease: opening.lease, branch: begun.branch, context, takeTurn };
  const recordSchema = agent.output === 'structured' ? agent.schema : undefined;
  const answer = await answerRules([recordSchema, outputSchema].filter((schema) => schema != null));
  const tools = begun.tools.map((chosen) => serverTool(chosen, context));
  return runTurn({
    // Nothing here varies by turn or by caller, so providers can cache it.
    system: [agent.prompt, ...answer.instructions].join('\n\n'),
    history: begun.history,
    messages: begun.messages,
    limit: limit ?? agent.limit,
    model: chatModel(begun.model, context),
    // A step that is retried after giving up takes a new turn, whose calls are new too.
    tools: toolbox(tools, {
      alsoOffered: answer.offers,
      idempotencyKey: `${idempotencyKey}.${begun.position}`,
      signal,
      database,
      lease: opening.lease,
    }),
    store: turnStore(database, opening.lease, begun.branch, recordSchema && agent.name),
    judge: answer.judge,
    deadline: context.deadline,
    emit: (event) => emit(context.via ? { ...event, via: context.via } : event),
  }).catch((error: unknown) => {
    throw error instanceof Failure
      ? new Failure(error.message, { ...error.traits, uncertain: mayHaveWritten(begun) })
      : error;
  });
}

/** Whether a saga has to undo this turn, though it failed. */
function mayHaveWritten({ tools, messages }: Beginning): boolean {
  const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
  return tools.some(({ tool }) => tool.writes && calls.some(({ name }) => tool.name.endsWith(name)));
}
