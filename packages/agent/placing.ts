import type { Message } from '../models/chat.ts';
import type { TurnEvent } from './loop.ts';

/** Where an event belongs, so that a watcher can match what it hears with the rows that it reads. */
export interface Placing {
  /** `p8_core.turn_id`. */
  turn: string;
  /** Of the message in the turn, where the question is 0. For a delta, of the reply that it is part of. */
  index: number;
  /** How many deltas of that reply came before, in this attempt. */
  piece: number;
}

export type PlacedEvent = TurnEvent & { at: Placing };

/** `messages` is the array that the loop adds to. */
export function placing(
  { turn_id: turn, messages }: { turn_id: string; messages: Message[] },
  via: TurnEvent['via'],
  emit: (event: PlacedEvent) => void,
): (event: TurnEvent) => void {
  let piece = 0;
  return (event) => {
    const index = event.type === 'message' ? messages.lastIndexOf(event.message) : messages.length;
    emit({ ...event, ...(via && { via }), at: { turn, index, piece } });
    piece = event.type === 'message' || event.type === 'discard' ? 0 : piece + 1;
  };
}
