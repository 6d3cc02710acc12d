import type { Routines } from '../database/database.ts';
import type { Confinement } from '../definitions/compiled.ts';
import { chatModel } from '../models/chat-model.ts';
import type { ModelContext } from '../models/connection.ts';
import { tracedTurn } from '../telemetry/gen-ai.ts';
import { Failure } from '../values/errors.ts';
import type { Json, JsonObject } from '../values/json.ts';
import { answerRules } from './answer.ts';
import { confine } from './control/confinement.ts';
import { delegateTool } from './control/delegate.ts';
import type { PlanRunner } from './control/plan.ts';
import { equip } from './discovery/equipment.ts';
import { wasSaved } from './discovery/records.ts';
import { fittingHistory } from './fit-history.ts';
import { runTurn, type TurnEvent } from './loop.ts';
import { placing } from './placing.ts';
import { beginTurn, type Opening, turnStore } from './store.ts';

export interface TurnRequest extends Opening {
  /** The step's. Each tool call's key starts with it. */
  idempotencyKey: string;
  /** In place of the agent's. */
  limit?: number;
  /** The step's. The answer has to fit this as well as the agent's own. */
  outputSchema: JsonObject | null;
  confinedTo?: Confinement;
}

export interface TurnContext extends ModelContext {
  /** Acts as the run's owner. */
  database: Routines;
  /** Acts as nobody, for the calls whose only right is the lease. */
  unsealed: Routines;
  emit?(event: TurnEvent): void;
  /** When this process has to stop, in epoch milliseconds. */
  deadline: number;
  runPlan: PlanRunner;
  /** Answers P8QL as the run's owner. */
  query(text: string, scope: { entities?: string[] }): Promise<Json>;
  via?: TurnEvent['via'];
}

/** Takes or resumes the turn of the step that holds the lease, and gives its text or its validated object. */
export function takeTurn(request: TurnRequest, context: TurnContext): Promise<Json> {
  return tracedTurn(request.agent, () => beginAndRun(request, context));
}

async function beginAndRun(request: TurnRequest, context: TurnContext): Promise<Json> {
  const { idempotencyKey, limit, outputSchema, confinedTo, ...opening } = request;
  const { database, emit = () => {} } = context;
  const begun = await beginTurn(database, opening);
  if ('output' in begun) return begun.output;

  const { agent } = begun;
  const delegator = { lease: opening.lease, branch: begun.branch, context, takeTurn };
  const recordSchema = agent.output === 'structured' ? agent.schema : undefined;
  const answer = await answerRules([recordSchema, outputSchema].filter((schema) => schema != null));
  const { tools, system, mayHaveWritten } = await equip(
    confine(begun, confinedTo),
    {
      lease: opening.lease,
      // A step that is retried after giving up takes a new turn, whose calls are new too.
      idempotencyKey: `${idempotencyKey}.${begun.position}`,
      alsoOffered: answer.offers,
      instructions: answer.instructions,
      makeDelegate: (delegate) => delegateTool({ confinedTo, ...delegate }, delegator),
    },
    context,
  );
  return runTurn({
    system,
    history: begun.history,
    messages: begun.messages,
    limit: limit ?? agent.limit,
    model: fittingHistory(chatModel(begun.model, context), begun.history),
    tools,
    store: turnStore(context, opening.lease, begun.branch, (output) =>
      recordSchema && !wasSaved(output, begun.messages) ? agent.name : undefined,
    ),
    judge: answer.judge,
    deadline: context.deadline,
    emit: placing(begun, context.via, emit),
  }).catch((error: unknown) => {
    throw error instanceof Failure
      ? new Failure(error.message, { ...error.traits, uncertain: mayHaveWritten() })
      : error;
  });
}
