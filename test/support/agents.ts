// A server with agents, a scripted model and a shop that has tools, started afresh for each file that imports it.
import { afterAll, beforeEach } from 'vitest';
import { startScriptedModel } from '../../examples/scripted-model.ts';
import { startService } from './http-service.ts';
import { startServer } from './server.ts';

export const APIS = ['openai-chat', 'openai-responses', 'anthropic'];
export const SECRET = 'sk-made-up-1234';

/** How the model and the shop answer in the current test. */
export const given = { script: undefined, serve: undefined };

const operation = (operationId) => ({
  operationId,
  parameters: [{ name: 'id', in: 'path', required: true, schema: { type: 'integer' } }],
  responses: { 200: { description: 'Done.' } },
});

export const model = await startScriptedModel((request) => given.script(request));
/** Apart from `model`, whose requests would otherwise include the topics of help, embedded in the background. */
const embedder = await startScriptedModel(() => ({}));
export const shop = await startService((request) => given.serve(request));
export const server = await startServer({ env: { P8_SECRET_MODEL_KEY: SECRET } });
const paths = { '/orders/{id}': { get: operation('getOrder'), delete: operation('cancelOrder') } };
const openapi = { openapi: '3.0.3', info: { title: 'Shop', version: '1' }, paths };
const agent = (name, rest) => ({ kind: 'agent', name, description: `You are ${name}.`, ...rest });
await server.apply([
  ...APIS.map((api) => ({
    kind: 'model',
    name: api,
    api,
    model: 'scripted',
    base_url: api === 'anthropic' ? model.anthropicUrl : model.url,
    credential_ref: 'MODEL_KEY',
    default: api === 'openai-chat',
  })),
  {
    kind: 'model',
    name: 'vectors',
    api: 'openai-embeddings',
    model: 'scripted',
    base_url: embedder.url,
    dimensions: 4,
  },
  { kind: 'toolserver', name: 'shop', openapi, base_url: shop.url },
  { kind: 'toolserver', name: 'office', openapi, base_url: shop.url, roles: ['admin'] },
  agent('Clerk', { tools: [{ server: 'shop' }, { server: 'office' }] }),
  agent('Manager', { tools: [{ server: 'shop', tools: ['cancelOrder'] }], roles: ['admin'] }),
  agent('Note', {
    properties: { text: { type: 'string' }, order_no: { type: 'integer' } },
    required: ['text'],
    tools: [{ server: 'shop' }],
  }),
  { kind: 'workflow', name: 'notes', steps: [{ id: 'all', sql: 'select text, order_no from entities.note' }] },
]);
export const ann = await server.user('acme', 'ann');

beforeEach(() => {
  model.requests.length = 0;
  shop.requests.length = 0;
  given.serve = ({ path }) => ({ json: { path } });
});
afterAll(() => Promise.all([server.close(), model.close(), embedder.close(), shop.close()]));

/** The model's replies, in order. The last one is repeated. */
export function replies(...list) {
  given.script = () => (list.length > 1 ? list.shift() : list[0]);
}
export const getOrder = (id) => ({ name: 'shop__getOrder', arguments: { id } });
export const ask = async (agent, body, user = ann) =>
  (await user.post(`/v1/agents/${agent}/turns`, { input: 'Hi', ...body })).body;
export const messagesOf = async (session, user = ann) =>
  (await user.get(`/v1/sessions/${session}/messages`)).body.items;
export const lastSeen = () => model.requests.at(-1).messages;

export async function runSteps(steps, user = ann) {
  await server.apply({ kind: 'workflow', name: 'flow', steps });
  return user.run('flow');
}
