// Delta messages, and a checkpoint written before each next step begins.
import { randomUUID } from 'node:crypto';
import {
  type AIMessageChunk,
  HumanMessage,
  mapChatMessagesToStoredMessages,
  mapStoredMessagesToChatMessages,
  SystemMessage,
} from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { MessagesDeltaValue, START, StateGraph, StateSchema } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { ChatOpenAI } from '@langchain/openai';
import pg from 'pg';
import { z } from 'zod';
import { host } from '../contest/host.ts';
import { CONNECTIONS, PROMPT, QUESTION, range, TOOL, WINDOW_MESSAGES } from '../contest/jobs.ts';
import { copyOf, lookup } from './effects.ts';

host(async ({ databaseUrl, serviceUrl }) => {
  const checkpointer = new PostgresSaver(new pg.Pool({ connectionString: databaseUrl, max: CONNECTIONS }));
  await checkpointer.setup();
  const schema = z.object({ n: z.number() });
  const tools = [tool(async ({ n }) => JSON.stringify(await lookup(serviceUrl, n)), { ...TOOL, schema })];
  const configuration = { baseURL: `${serviceUrl}/v1` };
  const model = new ChatOpenAI({ model: 'instant', apiKey: 'none', configuration }).bindTools(tools);

  const graph = new StateGraph(new StateSchema({ messages: MessagesDeltaValue }))
    .addNode('model', async ({ messages }) => {
      const question = messages.findLastIndex(({ type }) => type === 'human');
      const shown = [new SystemMessage(PROMPT), ...messages.slice(Math.max(0, question - WINDOW_MESSAGES))];
      // `invoke` with `streaming: true` would download a tokenizer to estimate usage.
      let reply: AIMessageChunk | undefined;
      for await (const chunk of await model.stream(shown)) reply = reply?.concat(chunk) ?? chunk;
      return { messages: reply ? [reply] : [] };
    })
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addConditionalEdges('model', toolsCondition)
    .addEdge('tools', 'model')
    .compile({ checkpointer });

  const ask = (thread_id: string) =>
    graph.invoke({ messages: [new HumanMessage(QUESTION)] }, { configurable: { thread_id }, durability: 'sync' });
  return {
    jobs: { turn: async (session) => (await ask(session)).messages.at(-1)?.text },
    async age(thread_id, turns) {
      const stored = mapChatMessagesToStoredMessages((await ask(thread_id)).messages);
      const copies = range(turns - 1).flatMap((copy) => copyOf(stored, copy));
      for (const { data } of copies) data.id = randomUUID();
      const messages = mapStoredMessagesToChatMessages(copies);
      await graph.updateState({ configurable: { thread_id } }, { messages }, 'model');
    },
  };
});
