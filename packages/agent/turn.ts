import type { Routines } from '../database/database.ts';
import { chatModel } from '../models/chat-model.ts';
import type { ModelContext } from '../models/connection.ts';
import { Failure } from '../values/errors.ts';
import type { Json, JsonObject } from '../values/json.ts';
import { answerRules } from './answer.ts';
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
}

export interface TurnContext extends ModelContext {
  /** Acts as the run's owner. */
  database: Routines;
  emit?(event: TurnEvent): void;
}

/** Takes or resumes the turn of the step that holds the lease, and gives its text or its validated object. */
export async function takeTurn(request: TurnRequest, context: TurnContext): Promise<Json> {
  const { idempotencyKey, limit, outputSchema, ...opening } = request;
  const { database, signal, emit = () => {} } = context;
  const begun = await beginTurn(database, opening, signal);
  if ('output' in begun) return begun.output;

  const { agent } = begun;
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
    store: turnStore(database, opening.lease, recordSchema && agent.name),
    judge: answer.judge,
    emit,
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
