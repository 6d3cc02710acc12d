import type { CompiledModel } from '../../definitions/compiled.ts';
import { embed } from '../../models/openai-embeddings.ts';
import { Failure } from '../../values/errors.ts';
import type { Json } from '../../values/json.ts';
import { withTimeout } from '../../values/timeout.ts';
import type { AgentTool } from '../toolbox.ts';
import type { TurnContext } from '../turn.ts';
import { ACTIVATE, builtIn } from './built-in.ts';

/** Words alone give an answer, so a slow model is not waited for. */
const EMBEDDING_SECONDS = 5;
const QUESTION_CHARACTERS = 500;

export function helpTool(agent: string, context: TurnContext): AgentTool {
  return builtIn<{ question: string }>({
    name: 'help',
    description: 'Finds more tools, agents and skills. Use it when none of your tools fits. Say what you need to do.',
    takes: { question: { type: 'string', pattern: '\\S' } },
    async run(args) {
      const question = args.question.trim().slice(0, QUESTION_CHARACTERS);
      const embedding = await embedQuestion(question, context);
      const found = await context.database.call<Json[]>('help', { agent, question, embedding });
      const next = found.length > 0 ? `Call ${ACTIVATE} with the names that you need.` : 'Ask again in other words.';
      return { found, next };
    },
  });
}

async function embedQuestion(
  question: string,
  { database, outbound, signal }: TurnContext,
): Promise<object | undefined> {
  const model = await database.call<CompiledModel | null>('help_model');
  if (!model) return undefined;
  try {
    const limit = { signal, seconds: EMBEDDING_SECONDS, late: 'no vector came' };
    const [vector] = await withTimeout(limit, (signal) => embed(model, [question], { outbound, signal }));
    return { model, vector };
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}
