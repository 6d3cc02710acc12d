// The model that follows orders, in a process of its own so that it does not hold up the server's.
import { startScriptedModel } from '../../examples/scripted-model.ts';
import type { JsonObject } from '../../packages/values/json.ts';
import { range } from '../contest/jobs.ts';
import { answerParent } from '../support/child.ts';
import { type Order, occurrences, WORD } from './orders.ts';

/** A reply's `text` would come in two chunks, however long it is. */
function wordByWord(words: number): JsonObject[] {
  const chunk = (delta: JsonObject, finish_reason: string | null): JsonObject => ({
    id: 'reply',
    object: 'chat.completion.chunk',
    created: 1,
    model: 'obedient',
    choices: [{ index: 0, delta, finish_reason }],
  });
  const spoken = range(words).map(() => chunk({ content: `${WORD} ` }, null));
  return [chunk({ role: 'assistant' }, null), ...spoken, chunk({}, 'stop')];
}

const model = await startScriptedModel(({ messages }) => {
  const question = messages.findLast(({ role }) => role === 'user');
  const order: Order = JSON.parse(question?.text ?? '');
  if ('words' in order) return { events: wordByWord(order.words) };
  if (order.calls && question === messages.at(-1)) return { calls: order.calls };
  const others = messages.filter((message) => message !== question).map(({ text }) => text);
  return { text: `${occurrences(others.join('\n'), order.count)}` };
});

answerParent(() => model.url);
