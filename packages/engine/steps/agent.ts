import { writeSummary } from '../../agent/summary.ts';
import { takeTurn } from '../../agent/turn.ts';
import { Failure } from '../../values/errors.ts';
import type { Json } from '../../values/json.ts';
import { textOf } from '../../values/text.ts';
import { planRunner } from '../plans.ts';
import { runQuery } from '../query.ts';
import type { StepHandler } from '../step.ts';

type AgentInput = {
  input?: Json;
  session_group?: Json;
  session?: string | null;
  model?: string | null;
  limit?: number | null;
};

export const agentStep: StepHandler<'agent'> = async (claim, { database, ...context }) => {
  if ('summary' in claim.spec) {
    return { result: await writeSummary(claim.lease, { ...context, database: database.as(claim.owner_id) }) };
  }
  const { input, session_group: group, session, model, limit } = claim.input as AgentInput;
  const question = textOf(input ?? '');
  if (!question.trim()) throw new Failure('input: is empty, so the agent has nothing to answer');
  const result = await takeTurn(
    {
      lease: claim.lease,
      idempotencyKey: claim.idempotency_key,
      outputSchema: claim.output_schema,
      agent: claim.spec.agent,
      confinedTo: claim.spec.confinedTo,
      question,
      session: group == null ? (session ?? undefined) : `${claim.run_id}/group/${textOf(group)}`,
      model: model ?? undefined,
      limit: limit ?? undefined,
    },
    {
      ...context,
      database: database.as(claim.owner_id),
      unsealed: database,
      query: (text, scope) => runQuery({ ...context, database: database.as(claim.owner_id) }, text, scope),
      // A turn whose own timeout comes first has no need to move.
      deadline: Date.now() + claim.timeout_seconds * 1000 < context.deadline ? Infinity : context.deadline,
      runPlan: planRunner(database.as(claim.owner_id), claim.lease, context.relay),
      emit: (event) => context.emit({ claim, event }),
    },
  );
  return { result };
};
