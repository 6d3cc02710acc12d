import type { ChatCompletion, ChatCompletionChunk } from 'openai/resources/chat/completions';
import type { CompletionUsage } from 'openai/resources/completions';
import type { RunState, Update } from '../../engine/following/updates.ts';
import { writeJson } from '../../values/json.ts';
import { explain, json, type Trouble } from '../replies.ts';
import { errorBody, errorReply } from './errors.ts';

export interface Completing {
  run: string;
  model: string;
  /** The answer is an object, so nothing else may be in the content. */
  structured: boolean;
}

const PARAGRAPH = '\n\n';

export function completion(completing: Completing, state: RunState): Response {
  const trouble = troubleOf(state);
  // The turn may have had effects, and the SDKs would repeat it.
  if (trouble) return errorReply(trouble, { 'x-should-retry': 'false' });
  const message = { role: 'assistant', content: contentOf(state), refusal: null } as const;
  const body: ChatCompletion = {
    ...head(completing),
    object: 'chat.completion',
    choices: [{ index: 0, message, finish_reason: 'stop', logprobs: null }],
    usage: usageOf(state),
  };
  return json({ ...body, p8: extras(state) });
}

/** All that the agent says on its way to the answer, a paragraph for each reply. */
export async function* chunks(
  completing: Completing,
  updates: AsyncIterable<Update>,
  includeUsage: boolean,
): AsyncGenerator<unknown> {
  const shared = { ...head(completing), object: 'chat.completion.chunk' } as const;
  const chunk = (
    delta: ChatCompletionChunk.Choice.Delta,
    finish_reason: 'stop' | null = null,
  ): ChatCompletionChunk => ({
    ...shared,
    choices: [{ index: 0, delta, finish_reason }],
  });
  // Of the reply under way: what has been sent, and what the present attempt has written.
  let [sent, written, gap] = ['', '', ''];

  yield chunk({ role: 'assistant', content: '' });
  try {
    for await (const update of updates) {
      if (update.type === 'end') {
        const { state } = update;
        const trouble = troubleOf(state);
        if (trouble) return yield errorBody(trouble);
        if (completing.structured || !state.over) yield chunk({ content: gap + contentOf(state) });
        yield { ...chunk({}, 'stop'), p8: extras(state) };
        if (includeUsage) yield { ...shared, choices: [], usage: usageOf(state) };
        return yield '[DONE]';
      }
      if (completing.structured || !('place' in update) || update.place.via.length > 0) continue;

      if (update.type === 'discard') written = '';
      else if (update.type === 'message') {
        if (written !== sent) return yield errorBody(diverged(completing));
        if (sent) [sent, written, gap] = ['', '', PARAGRAPH];
      } else if (update.delta.type === 'text') {
        const { text } = update.delta;
        // Nothing can be taken back here, so a new attempt has to repeat what was sent.
        const again = sent.length > written.length ? sent.slice(written.length, written.length + text.length) : '';
        if (!text.startsWith(again)) return yield errorBody(diverged(completing));
        const fresh = text.slice(again.length);
        if (fresh) yield chunk({ content: (sent ? '' : gap) + fresh });
        [sent, written] = [sent + fresh, written + text];
      }
    }
  } catch (error) {
    yield errorBody(explain(error));
  }
}

function head({ run, model }: Completing): Pick<ChatCompletion, 'id' | 'created' | 'model'> {
  return { id: `chatcmpl-${run}`, created: Math.floor(Date.now() / 1000), model };
}

function contentOf({ run, status, output, approvals }: RunState): string {
  if (status === 'succeeded') return typeof output === 'string' ? output : writeJson(output);
  const calls = approvals.map(({ tool, arguments: args }) => `${tool} ${writeJson(args)}`);
  return `Run ${run} waits for approval of: ${calls.join('; ')}`;
}

function extras({ run, status, approvals, summary }: RunState): object {
  return { run, session: summary.session, status, approvals };
}

function usageOf({ summary: { usage } }: RunState): CompletionUsage {
  return {
    prompt_tokens: usage.input_tokens,
    completion_tokens: usage.output_tokens,
    total_tokens: usage.input_tokens + usage.output_tokens,
    prompt_tokens_details: { cached_tokens: usage.cached_input_tokens },
  };
}

function troubleOf({ run, status, error, approvals }: RunState): Trouble | undefined {
  if (status === 'succeeded' || approvals.length > 0) return undefined;
  if (status === 'failed') return { status: 502, detail: `run ${run} failed: ${error}`, issues: [] };
  if (status === 'cancelled') return { status: 409, detail: `run ${run} was cancelled`, issues: [] };
  return { status: 504, detail: `run ${run} has no answer yet, and goes on`, issues: [] };
}

function diverged({ run }: Completing): Trouble {
  return { status: 502, detail: `the model's reply broke off; run ${run} goes on with a new one`, issues: [] };
}
