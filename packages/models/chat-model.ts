import type { CompiledModel, ModelApi } from '../definitions/compiled.ts';
import { tracedModel } from '../telemetry/gen-ai.ts';
import { Failure } from '../values/errors.ts';
import { LIMITS, megabytes } from '../values/limits.ts';
import type { ChatApi, ChatModel, Delta, Reply } from './chat.ts';
import { type ModelContext, withConnection } from './connection.ts';
import { ModelFailure } from './failure.ts';
import { historyFor } from './history.ts';

/** Each file, and so its SDK, is loaded on first use. */
const APIS: Partial<Record<ModelApi, () => Promise<{ chat: ChatApi }>>> = {
  'openai-chat': () => import('./openai-chat.ts'),
  'openai-responses': () => import('./openai-responses.ts'),
  anthropic: () => import('./anthropic.ts'),
};

const loaded: Partial<Record<ModelApi, Promise<unknown>>> = {};

/** Asks the model, or else each of its fallbacks. The one that answered is asked first the next time. */
export function chatModel(model: CompiledModel, context: ModelContext): ChatModel {
  let models = [model, ...(model.fallbacks ?? [])].map((one) => singleModel(one, context));

  return async (request, emit) => {
    const failures: ModelFailure[] = [];
    for (const [index, ask] of models.entries()) {
      try {
        const reply = await ask(request, emit);
        models = [...models.slice(index), ...models.slice(0, index)];
        return reply;
      } catch (error) {
        if (!(error instanceof ModelFailure)) throw error;
        failures.push(error);
        if (error.remedy !== 'another_model') break;
      }
    }
    // Another attempt is worth making if any of them may be back by then.
    const traits = failures.find((failure) => failure.traits.retryable)?.traits ?? {};
    throw new ModelFailure(failures.map(({ message }) => message).join('; then '), traits, failures.at(-1)?.remedy);
  };
}

function singleModel(model: CompiledModel, context: ModelContext): ChatModel {
  const load = APIS[model.api];
  if (!load) throw new Failure(`model ${model.name} is an embedding model, and cannot chat`);
  const author = `${model.api}:${model.model}`;
  // The APIs refuse these in a request with no tools, such as one for a summary.
  const { tool_choice: _choice, parallel_tool_calls: _parallel, ...toolless } = model.options ?? {};

  return async (request, emit) => {
    loaded[model.api] ??= load();
    const { chat } = await (loaded[model.api] as ReturnType<typeof load>);
    const messages = historyFor(author, request.messages);
    let bytes = 0;
    function pass(delta: Delta): void {
      const text = delta.type === 'call' ? delta.call_id : delta.text;
      bytes += Buffer.byteLength(text);
      if (bytes > LIMITS.resultBytes) {
        throw new Failure(`the reply is larger than the limit of ${megabytes(LIMITS.resultBytes)}`);
      }
      if (text) emit(delta);
    }
    try {
      return await tracedModel<Reply>(model, () =>
        withConnection(request.tools.length ? model : { ...model, options: toolless }, context, async (connection) => {
          const reply = await chat(model, { ...request, messages }, connection, pass);
          if (!reply) throw new Failure('the stream ended before the reply did', { retryable: true });
          return { role: 'assistant', ...reply, model: author };
        }),
      );
    } catch (error) {
      if (bytes > 0) emit({ type: 'discard' });
      throw error;
    }
  };
}
