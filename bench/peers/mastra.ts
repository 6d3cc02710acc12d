// Message history only: no titles, semantic recall, working memory or tracing.
import { randomUUID } from 'node:crypto';
import { Agent } from '@mastra/core/agent';
import { Mastra } from '@mastra/core/mastra';
import { createTool } from '@mastra/core/tools';
import { Memory } from '@mastra/memory';
import { PostgresStore } from '@mastra/pg';
import { z } from 'zod';
import { host } from '../contest/host.ts';
import { CONNECTIONS, MESSAGES_A_TURN, PROMPT, QUESTION, range, TOOL, WINDOW_MESSAGES } from '../contest/jobs.ts';
import { copyOf, lookup } from './effects.ts';

/** Mastra stores a turn as two messages: the question, and everything after it. */
const lastMessages = (2 * WINDOW_MESSAGES) / MESSAGES_A_TURN;

host(async ({ databaseUrl, serviceUrl }) => {
  const storage = new PostgresStore({ id: 'bench', connectionString: databaseUrl, max: CONNECTIONS });
  await storage.init();
  const memory = new Memory({ storage, options: { lastMessages, semanticRecall: false, generateTitle: false } });
  const tool = createTool({
    id: TOOL.name,
    description: TOOL.description,
    inputSchema: z.object({ n: z.number() }),
    execute: ({ n }) => lookup(serviceUrl, n),
  });
  const clerk = new Agent({
    id: 'clerk',
    name: 'Clerk',
    instructions: PROMPT,
    model: { id: 'bench/instant', url: `${serviceUrl}/v1`, apiKey: 'none' },
    tools: { [TOOL.name]: tool },
    memory,
  });
  const agent = new Mastra({ agents: { clerk }, storage, logger: false }).getAgent('clerk');

  async function turn(thread: string): Promise<string> {
    const reply = await agent.stream(QUESTION, { memory: { thread, resource: thread } });
    return (await reply.getFullOutput()).text;
  }
  return {
    jobs: { turn },
    async age(threadId, turns) {
      await turn(threadId);
      const { messages: stored } = await memory.recall({ threadId });
      const copies = range(turns - 1).flatMap((copy) => copyOf(stored, copy));
      const first = Date.now() - 60_000 - copies.length;
      const messages = copies.map((message, n) => ({ ...message, id: randomUUID(), createdAt: new Date(first + n) }));
      await memory.saveMessages({ messages });
    },
  };
});
