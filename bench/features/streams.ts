// AG-UI's streams, and the route for OpenAI's clients.
import OpenAI from 'openai';
import { streamApi } from '../../packages/cli/remote.ts';
import type { RunEvent } from '../../packages/client/events.ts';
import { range } from '../contest/jobs.ts';
import { type Feature, newName } from './feature.ts';
import { occurrences, order, WORD } from './orders.ts';
import { trivial, workflow } from './workflows.ts';
import type { World } from './world.ts';

type Events = AsyncIterable<{ type: string; delta?: unknown }>;

async function sumOver<Item>(items: AsyncIterable<Item>, count: (item: Item) => number): Promise<number> {
  let sum = 0;
  for await (const item of items) sum += count(item);
  return sum;
}

const wordsIn = (events: Events): Promise<number> =>
  sumOver(events, ({ type, delta }) => (type === 'TEXT_MESSAGE_CONTENT' ? occurrences(delta, WORD) : 0));
const stepsIn = (events: Events): Promise<number> => sumOver(events, ({ type }) => Number(type === 'STEP_FINISHED'));

const completions = ({ server }: World): OpenAI.Chat.Completions =>
  new OpenAI({ baseURL: `${server.url}/v1`, apiKey: server.key, maxRetries: 0 }).chat.completions;

export const streamFeatures: Feature[] = [
  {
    name: 'stream a turn as AG-UI',
    unit: 'words',
    usual: 100,
    setUp:
      async ({ server, client, printed }, size) =>
      () => {
        const [id, content] = [newName(), order({ words: size })];
        const body = JSON.stringify({ threadId: id, runId: id, messages: [{ id, role: 'user', content }] });
        return {
          expected: size,
          http: () => wordsIn(streamApi<RunEvent>(server, 'POST', ['agents', 'Speaker', 'ag-ui'], { body })),
          client: () => wordsIn(client.agent('Speaker').stream(content)),
          cli: async () => occurrences(await printed('ask', 'Speaker', content), WORD),
        };
      },
  },
  {
    name: "read a finished run's AG-UI events",
    unit: 'steps',
    usual: 10,
    async setUp(world, size) {
      const { server, http, client } = world;
      const { id } = await http(`workflows/${await workflow(world, size, trivial)}/runs?wait=60`, {});
      return () => ({
        expected: size,
        http: () => stepsIn(streamApi<RunEvent>(server, 'GET', ['runs', id, 'events'])),
        client: () => stepsIn(client.runs.events(id)),
      });
    },
  },
  {
    name: 'a chat completion that starts a session',
    unit: 'earlier messages',
    // Ten times this is the most that a new session takes.
    usual: 20,
    async setUp(world, size) {
      const chat = completions(world);
      return () => {
        const mark = newName();
        const earlier = range(size).map((n) => ({ role: n % 2 ? 'assistant' : 'user', content: mark }) as const);
        const messages = [...earlier, { role: 'user', content: order({ count: mark }) } as const];
        return {
          expected: size,
          http: async () => Number((await chat.create({ model: 'Speaker', messages })).choices[0]?.message.content),
        };
      };
    },
  },
  {
    name: 'a streamed chat completion',
    unit: 'words',
    usual: 100,
    async setUp(world, size) {
      const chat = completions(world);
      async function read(): Promise<number> {
        const messages = [{ role: 'user', content: order({ words: size }) } as const];
        const chunks = await chat.create({ model: 'Speaker', messages, stream: true });
        return sumOver(chunks, ({ choices }) => occurrences(choices[0]?.delta.content, WORD));
      }
      return () => ({ expected: size, http: read });
    },
  },
];
