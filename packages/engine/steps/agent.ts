import { textOf } from '../../agent/control/delegate.ts';
import { takeTurn } from '../../agent/turn.ts';
import { Failure } from '../../values/errors.ts';
import type { Json } from '../../values/json.ts';
import { planRunner } from '../plans.ts';
import type { StepHandler } from '../step.ts';

type AgentInput = {
  input?: Json;
  session_group?: Json;
  session?: string | null;
  model?: string | null;
  limit?: number | null;
};

export const agentStep: StepHandler<'agent'> = async (claim, { database, ...context }) => {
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
      runPlan: planRunner(database.as(claim.owner_id), claim.lease, context.relay),
      emit: (event) => context.emit({ claim, event }),
    },
  );
  return { result };
};
