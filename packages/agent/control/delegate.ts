import type { Confinement } from '../../definitions/compiled.ts';
import { toolNamer } from '../../tools/names.ts';
import { Failure, Refusal, Superseded } from '../../values/errors.ts';
import type { Json } from '../../values/json.ts';
import { textOf } from '../../values/text.ts';
import type { AgentTool } from '../toolbox.ts';
import type { TurnContext, TurnRequest } from '../turn.ts';

export interface Delegate {
  name: string;
  description: string;
  confinedTo?: Confinement;
}

/** The turn that delegates. */
export interface Delegator {
  lease: string;
  branch: string;
  context: TurnContext;
  takeTurn(request: TurnRequest, context: TurnContext): Promise<Json>;
}

const MOST_LEVELS = 4;
const PARAMETERS = {
  type: 'object',
  properties: {
    input: { type: 'string', description: 'The whole request. It sees nothing else of this conversation.' },
  },
  required: ['input'],
};

function delegateName(agent: string): string {
  // A tool's name has no dots, so a hash keeps `a.b` apart from `a_b`.
  return toolNamer('agent', agent.includes('.') ? [] : [agent])(agent, agent);
}

/** The delegate takes its turn under its caller's lease, so it pauses, resumes and is cancelled with it. */
export function delegateTool(delegate: Delegate, { lease, branch, context, takeTurn }: Delegator): AgentTool {
  const { name: agent, description, confinedTo } = delegate;
  const { database, signal, via = [] } = context;
  return {
    name: delegateName(agent),
    description: `Asks the agent ${agent}, whose instructions begin: ${description}`,
    parameters: PARAMETERS,
    writes: true,
    planned: { agent, confinedTo },
    async run({ input }, { id, idempotencyKey }) {
      const question = textOf(input ?? '');
      if (!question.trim()) throw new Failure(`input: is empty, so ${agent} has nothing to answer`);
      if (via.length >= MOST_LEVELS) {
        throw new Failure(`not run: delegation is at its limit of ${MOST_LEVELS} levels; do this yourself`);
      }
      const call = { branch, id, key: idempotencyKey };
      try {
        return await takeTurn(
          { lease, agent, question, call, idempotencyKey, confinedTo, outputSchema: null },
          { ...context, via: [...via, { call_id: id, agent }] },
        );
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof Failure || error instanceof Refusal)) throw error;
        await database.call('abandon_delegate_turn', { lease, callKey: idempotencyKey }).catch(interrupt);
        throw new Failure(`${agent} failed: ${error.message}`);
      }
    },
  };
}

/** The delegate's turn is still open, so its caller has to resume it rather than be told that it failed. */
function interrupt(cause: unknown): never {
  if (cause instanceof Superseded) throw cause;
  throw new Error("a delegate's turn could not be closed", { cause });
}
