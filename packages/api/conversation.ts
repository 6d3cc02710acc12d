// What AG-UI's and OpenAI's clients have in common: they send the conversation as a list of messages.
import { z } from 'zod';
import { type Message, usageOf } from '../models/chat.ts';
import { Refusal } from '../values/errors.ts';

/** Of a conversation that the server has not seen. It bounds what one request can add to a session. */
const SEEDED_MESSAGES = 200;

export const Content = z.union(
  [z.string(), z.array(z.looseObject({ type: z.string(), text: z.string().optional() }))],
  {
    error: 'must be text, or an array of parts',
  },
);

export interface Said {
  role: string;
  text: string;
}

/** `index` is the message's, for the refusal. */
export function textOf(content: z.infer<typeof Content> | null | undefined, index: number): string {
  if (typeof content === 'string') return content;
  const texts = (content ?? []).map(({ type, text }, part) => {
    if (type === 'text' && text !== undefined) return text;
    throw Refusal.of([{ field: `messages.${index}.content.${part}`, message: 'only text parts are supported' }]);
  });
  return texts.join('\n');
}

/**
 * What a client adds goes before the question, with a user's authority. The system prompt stays the agent's own, since
 * only operators may write it.
 */
export function preamble(notes: string[]): string {
  return notes.length > 0 ? `<context>\n${notes.join('\n\n')}\n</context>\n\n` : '';
}

export function isInstruction({ role }: { role: string }): boolean {
  return role === 'system' || role === 'developer';
}

/** For `p8_core.seed_session`. It starts at a question, as every model's history has to. */
export function turnsOf(said: Said[]): Message[][] {
  const turns: Message[][] = [];
  for (const { role, text } of said.filter(({ text }) => text.trim()).slice(-SEEDED_MESSAGES)) {
    if (role === 'user') turns.push([{ role, text }]);
    if (role === 'assistant')
      turns.at(-1)?.push({ role, text, calls: [], stop: 'end', model: 'client', usage: usageOf() });
  }
  return turns;
}
