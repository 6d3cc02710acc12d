// Two ways to the agents of agents.ts, and a model whose stream the test writes by hand.
import { PassThrough } from 'node:stream';
import { HttpAgent } from '@ag-ui/client';
import { afterAll, vi } from 'vitest';
import { apiHandler } from '../../functions/handlers/api.ts';
import { Engine } from '../../packages/engine/engine.ts';
import { LocalQueue } from '../../packages/engine/local-queue.ts';
import { ann, server } from './agents.ts';
import { startService } from './http-service.ts';
import { startGateway } from './lambdas.ts';

const waitingRequests = [];
const dictated = await startService(() => {
  const body = new PassThrough();
  waitingRequests.push(body);
  return { headers: { 'content-type': 'text/event-stream' }, body };
});

/** The next request of the agent Slow. Its reply ends only when the test says so. */
export async function nextReply() {
  const body = await vi.waitUntil(() => waitingRequests.shift(), { timeout: 20_000, interval: 5 });
  const send = (delta, finish_reason = null) =>
    body.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
  return {
    say: (content) => send({ content }),
    breakOff: () => body.end(),
    finish(content = '') {
      send({ content }, 'stop');
      body.end('data: [DONE]\n\n');
    },
  };
}

await server.apply([
  { kind: 'model', name: 'dictated', api: 'openai-chat', model: 'dictated', base_url: dictated.url },
  { kind: 'agent', name: 'Slow', description: 'You take your time.', model: 'dictated' },
  { kind: 'agent', name: 'Lead', description: 'You are Lead.', delegates: ['Clerk'] },
]);

// The function has an engine of its own. What that leaves to the queue is taken by the server's, as by a runner.
const { database, network } = server.engine;
const queue = new LocalQueue(server.engine);
export const lambdaEngine = new Engine({ database, network, queue });
export const lambda = apiHandler(lambdaEngine);
const gateway = await startGateway(lambda);
afterAll(() => Promise.all([queue.close(), gateway.close(), dictated.close(), lambdaEngine.close()]));

export const FRONTS = [
  ['the local server', server.url],
  ['the Lambda handler', gateway.url],
];

/** The stock client, which checks the order of events. `run` gives them all, and `events` has them as they come. */
export function agUi(url, name, config = {}, user = ann) {
  const headers = { authorization: `Bearer ${user.key}` };
  const agent = new HttpAgent({ url: `${url}/v1/agents/${name}/ag-ui`, headers, ...config });
  const client = {
    agent,
    events: [],
    async run(parameters?) {
      const events = [];
      client.events = events;
      await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) });
      return events;
    },
    say(content, parameters?) {
      agent.addMessage({ id: crypto.randomUUID(), role: 'user', content });
      return client.run(parameters);
    },
    heard: (type) =>
      vi.waitUntil(() => client.events.find((event) => event.type === type), { timeout: 20_000, interval: 5 }),
    texts: () => agent.messages.filter(({ role }) => role !== 'reasoning').map(({ content }) => content),
  };
  return client;
}

/** The same client, on a run's events. */
export function watcher(url, run, user = ann) {
  const get = (_, { headers, signal }) => fetch(`${url}/v1/runs/${run}/events`, { headers, signal });
  return agUi(url, '', { fetch: get }, user);
}

export const typesOf = (events) => events.map(({ type }) => type).filter((type, at, all) => type !== all[at - 1]);
