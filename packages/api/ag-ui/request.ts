import { z } from 'zod';
import { Refusal } from '../../values/errors.ts';
import { Content, isInstruction, preamble, type Said, textOf } from '../conversation.ts';
import { SessionName } from '../routes/sessions.ts';

const Id = z.string().min(1).max(400);

const Answer = z.looseObject({ approved: z.boolean(), reason: z.string().optional() });

const Resume = z.discriminatedUnion('status', [
  z.looseObject({ interruptId: Id, status: z.literal('resolved'), payload: Answer }),
  z.looseObject({ interruptId: Id, status: z.literal('cancelled') }),
]);

/** The part of RunAgentInput that is read. */
export const RunInput = z.looseObject({
  threadId: SessionName.describe('The name or id of a session of yours. A new name starts one.'),
  runId: Id.describe('A repeat starts no second turn.'),
  messages: z.array(z.looseObject({ id: Id, role: z.string(), content: z.unknown().optional() })),
  context: z.array(z.looseObject({ description: z.string(), value: z.string() })).nullish(),
  forwardedProps: z.looseObject({ model: z.string().min(1).optional() }).nullish(),
  resume: z.array(Resume).max(1000).nullish(),
});

export type RunInput = z.infer<typeof RunInput>;

/** Kept in a run's input: the client's id for the question, and the length of what was put before its text. */
export interface Asked {
  id: string;
  preamble: number;
}

export interface LastTurn {
  turn: string;
  run: string | null;
  asked: Asked | null;
  text: string;
  waits: boolean | null;
}

export interface Question {
  input: string;
  asked: Asked;
  /** Where it starts in the client's messages. */
  start: number;
}

export function questionId({ turn, asked }: Pick<LastTurn, 'turn' | 'asked'>): string {
  return asked?.id ?? `${turn}/0`;
}

/** The user's messages at the end of the list, less those that the thread's last turn took. */
export function newQuestion({ messages, context }: RunInput, last: LastTurn | null): Question | undefined {
  const wasTaken = (index: number): boolean =>
    last !== null && messages[index]?.id === questionId(last) && last.text.endsWith(textAt(messages, index));
  const start = messages.findLastIndex(({ role }, at) => role === 'assistant' || role === 'tool' || wasTaken(at)) + 1;
  const asked = messages.slice(start).flatMap(({ id, role }, at) => (role === 'user' ? [{ id, at: start + at }] : []));
  const final = asked.at(-1);
  if (!final) return undefined;

  const text = asked.map(({ at }) => textAt(messages, at)).join('\n\n');
  if (!text.trim()) throw Refusal.of([{ field: `messages.${final.at}.content`, message: 'must not be empty' }]);
  const before = preamble([
    ...messages.flatMap((message, at) => (isInstruction(message) ? [textAt(messages, at)] : [])),
    ...(context ?? []).map(({ description, value }) => `${description}: ${value}`),
  ]);
  return { input: before + text, asked: { id: final.id, preamble: before.length }, start };
}

export function saidBefore({ messages }: RunInput, { start }: Question): Said[] {
  return messages.slice(0, start).flatMap(({ role, subagentRunId }, at) => {
    return (role === 'user' || role === 'assistant') && !subagentRunId ? [{ role, text: textAt(messages, at) }] : [];
  });
}

function textAt(messages: RunInput['messages'], index: number): string {
  const content = Content.nullish().safeParse(messages[index]?.content);
  if (content.success) return textOf(content.data, index);
  throw Refusal.of([{ field: `messages.${index}.content`, message: 'must be text, or an array of parts' }]);
}
