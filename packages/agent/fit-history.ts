import type { ChatModel, Message } from '../models/chat.ts';
import { isTooLong } from '../models/failure.ts';
import { Failure } from '../values/errors.ts';

const CLIPPED_CHARACTERS = 2000;
const LEFT_OUT: Message = { role: 'user', text: '[Some earlier messages are left out here, for want of room.]' };

/**
 * For requests that start with `history`. While the model refuses one as too long, it is sent less of that, so no
 * message can block its session.
 */
export function fittingHistory(model: ChatModel, history: Message[]): ChatModel {
  const smaller = smallerHistories(history);
  let shown = history;
  return async (request, emit) => {
    for (;;) {
      try {
        return await model({ ...request, messages: [...shown, ...request.messages.slice(history.length)] }, emit);
      } catch (error) {
        if (!isTooLong(error)) throw error;
        const next = smaller.next();
        if (next.done) {
          const advice = 'ask for less, or use a model with a larger context';
          throw new Failure(
            `this turn is too long even without earlier ones; ${advice}: ${error.message}`,
            error.traits,
          );
        }
        shown = next.value;
      }
    }
  };
}

/** Long texts are clipped first, then the older half goes again and again, and the summary goes last. */
function* smallerHistories(history: Message[]): Generator<Message[], void> {
  const summary = history.filter((message) => 'summary' in message);
  let messages = history.slice(summary.length);
  if (messages.some(({ text }) => text.length > CLIPPED_CHARACTERS)) {
    messages = messages.map(clipped);
    yield [...summary, ...messages];
  }
  while (messages.length > 0) {
    const edge = messages.findIndex(({ role }, index) => index >= messages.length / 2 && role !== 'tool');
    messages = edge < 0 ? [] : messages.slice(edge);
    yield [...summary, LEFT_OUT, ...messages];
  }
  if (summary.length > 0) yield [LEFT_OUT];
}

function clipped(message: Message): Message {
  if (message.text.length <= CLIPPED_CHARACTERS) return message;
  const text = `${message.text.slice(0, CLIPPED_CHARACTERS)}\n[The rest is left out, for want of room.]`;
  // Opaque parts may hold the whole text too.
  return message.role === 'assistant' ? { ...message, text, opaque: undefined } : { ...message, text };
}
