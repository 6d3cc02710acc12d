import type { Delta, Message, Reply, ToolCall } from '../../models/chat.ts';
import type { Place, Update } from './updates.ts';

interface Draft extends Pick<Reply, 'text' | 'calls'> {
  place: Place;
  pieces: number;
}

/** The replies of which a follower has been told only a part, by turn. */
export class Drafts {
  readonly #drafts = new Map<string, Draft>();

  /** A delta is passed on only if all before it were. What is missed comes with the message. */
  *extend(place: Place, delta: Delta, piece: number): Generator<Update> {
    if (piece === 0) {
      yield* this.discard(place.turn);
      this.#drafts.set(place.turn, { place, pieces: 0, text: '', calls: [] });
    }
    const draft = this.#drafts.get(place.turn);
    if (draft?.place.index !== place.index || draft.pieces !== piece) return;
    draft.pieces++;
    if (delta.type === 'text') draft.text += delta.text;
    if (delta.type === 'call') draft.calls.push({ id: delta.call_id, name: delta.name, arguments: '' });
    const call = delta.type === 'arguments' && draft.calls.findLast(({ id }) => id === delta.call_id);
    if (call) call.arguments += delta.text;
    yield { type: 'delta', place, delta };
  }

  *complete(place: Place, message: Message): Generator<Update> {
    const draft = this.#drafts.get(place.turn);
    if (draft && !(message.role === 'assistant' && leadsTo(draft, message))) yield* this.discard(place.turn);
    if (message.role === 'assistant') {
      for (const delta of remainder(message, this.#drafts.get(place.turn))) yield { type: 'delta', place, delta };
    }
    this.#drafts.delete(place.turn);
    yield { type: 'message', place, message };
  }

  *discardAll(): Generator<Update> {
    for (const turn of this.#drafts.keys()) yield* this.discard(turn);
  }

  *discard(turn: string): Generator<Update> {
    const draft = this.#drafts.get(turn);
    this.#drafts.delete(turn);
    if (draft) yield { type: 'discard', place: draft.place };
  }
}

function leadsTo(draft: Draft, reply: Reply): boolean {
  const goesOn = (part: ToolCall): boolean =>
    reply.calls.some(
      ({ id, name, arguments: all }) => id === part.id && name === part.name && all.startsWith(part.arguments),
    );
  return reply.text.startsWith(draft.text) && draft.calls.every(goesOn);
}

function* remainder(reply: Reply, draft?: Draft): Generator<Delta> {
  const text = reply.text.slice(draft?.text.length);
  if (text) yield { type: 'text', text };
  for (const { id, name, arguments: all } of reply.calls) {
    const part = draft?.calls.find((call) => call.id === id);
    if (!part) yield { type: 'call', call_id: id, name };
    const rest = all.slice(part?.arguments.length);
    if (rest) yield { type: 'arguments', call_id: id, text: rest };
  }
}
