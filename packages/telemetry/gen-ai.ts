// Spans named by OpenTelemetry's conventions for generative AI, without the opt-in attributes that hold content.
import { measure } from './metrics.ts';
import { type Attributes, type Operation, traced } from './spans.ts';

interface Model {
  name: string;
  api: string;
  model: string;
}

interface Metered {
  usage: { input_tokens: number; cached_input_tokens?: number; output_tokens?: number };
  stop?: string;
}

export function tracedTurn<Result>(agent: string, work: () => Promise<Result>): Promise<Result> {
  return traced<Result>(() => operation('invoke_agent', agent, { 'gen_ai.agent.name': agent }), work);
}

export function tracedTool<Result>(
  tool: string,
  callId: string | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  return traced<Result>(
    () => operation('execute_tool', tool, { 'gen_ai.tool.name': tool, 'gen_ai.tool.call.id': callId }),
    work,
  );
}

/** One request to one model. Its tokens are counted whether or not it is traced. */
export async function tracedModel<Result extends Metered>(model: Model, work: () => Promise<Result>): Promise<Result> {
  const describe = (): Operation<Metered> => ({
    ...operation(model.api === 'openai-embeddings' ? 'embeddings' : 'chat', model.model, {
      'gen_ai.provider.name': model.api === 'anthropic' ? 'anthropic' : 'openai',
      'gen_ai.request.model': model.model,
      'p8.model': model.name,
    }),
    client: true,
    outcome: ({ usage, stop }) => ({
      'gen_ai.usage.input_tokens': usage.input_tokens,
      'gen_ai.usage.cache_read.input_tokens': usage.cached_input_tokens,
      'gen_ai.usage.output_tokens': usage.output_tokens,
      'gen_ai.response.finish_reasons': stop && [stop],
    }),
  });
  const result = await traced<Result>(describe, work);
  measure('InputTokens', result.usage.input_tokens);
  measure('OutputTokens', result.usage.output_tokens ?? 0);
  return result;
}

function operation(name: string, subject: string, attributes: Attributes): Operation {
  return { name: `${name} ${subject}`, attributes: { 'gen_ai.operation.name': name, ...attributes } };
}
