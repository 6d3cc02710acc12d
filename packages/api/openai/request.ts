import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Arguments } from '../../database/database.ts';
import { Refusal } from '../../values/errors.ts';
import { writeJson } from '../../values/json.ts';
import { Content, isInstruction, preamble, type Said, textOf, turnsOf } from '../conversation.ts';

const OWN_TOOLS = 'is not supported: an agent calls its own tools, on the server';
const NoTools = z.array(z.unknown()).max(0, OWN_TOOLS).nullish();

/** What is not listed, such as `temperature`, belongs to the agent's model and is ignored. */
export const CompletionRequest = z.looseObject({
  model: z.string().min(1).describe("An agent's name."),
  messages: z.array(
    z.looseObject({
      role: z.enum(['system', 'developer', 'user', 'assistant'], 'must be system, developer, user or assistant'),
      content: Content.nullish(),
      tool_calls: NoTools,
    }),
  ),
  stream: z.boolean().nullish(),
  stream_options: z.looseObject({ include_usage: z.boolean().nullish() }).nullish(),
  response_format: z.looseObject({ type: z.string() }).nullish(),
  user: z.string().nullish().describe('Keeps apart the conversations of people who share a key.'),
  n: z.literal(1, 'must be 1: a turn has one answer').nullish(),
  tools: NoTools,
  functions: NoTools,
});

export type CompletionRequest = z.infer<typeof CompletionRequest>;

/** The question, and the arguments of `p8_core.open_chat`. */
export function readChat({ model, messages, user, response_format }: CompletionRequest): {
  input: string;
  chat: Arguments;
} {
  const all = messages.map(({ role, content }, index) => ({ role, text: textOf(content, index) }));
  const instructions = all.filter(isInstruction).map(({ text }) => text);
  const said = all.filter((message) => !isInstruction(message));
  const earlier = said.slice(0, said.findLastIndex(({ role }) => role === 'assistant') + 1);
  const question = said.slice(earlier.length).map(({ text }) => text);
  if (!question.join('').trim()) {
    throw Refusal.of([{ field: 'messages', message: "must end with a user's message that is not empty" }]);
  }

  const digest = (conversation: Said[]): string =>
    createHash('sha256')
      .update(writeJson([model, user, instructions, conversation]))
      .digest('base64url');
  const chat = {
    agent: model,
    digest: digest(said),
    previous: earlier.length > 0 ? digest(earlier.slice(0, -1)) : undefined,
    answer: earlier.at(-1)?.text,
    turns: turnsOf(earlier),
    needsObject: (response_format?.type ?? 'text') !== 'text',
  };
  return { input: preamble(instructions) + question.join('\n\n'), chat };
}
