// The Lambda handlers on an SQS emulator, with all that they log, measure and export kept for a test to read.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { vi } from 'vitest';
import { startScriptedModel } from '../../examples/scripted-model.ts';
import { apiHandler } from '../../functions/handlers/api.ts';
import { deadLetterHandler } from '../../functions/handlers/dead-letter.ts';
import { runnerHandler } from '../../functions/handlers/runner.ts';
import { tickHandler } from '../../functions/handlers/tick.ts';
import { openLocalDatabase } from '../../packages/database/open.ts';
import { Engine } from '../../packages/engine/engine.ts';
import { sqsQueue } from '../../packages/engine/sqs/queue.ts';
import { createNetwork } from '../../packages/outbound/network.ts';
import { testDatabase } from './database.ts';
import { startService } from './http-service.ts';
import { invokeWith, lambdaContext, startGateway, startSecretsManager } from './lambdas.ts';
import { clientFor } from './server.ts';
import { startSqs } from './sqs.ts';

export const SECRET = 'sk-planted-secret';
export const PROMPT = 'planted-prompt';

/** A protobuf message's values, by field number. */
function fieldsOf(bytes) {
  const fields = {};
  let at = 0;
  const varint = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * varint());
  while (at < bytes.length) {
    const tag = varint();
    const length = { 0: () => 0, 1: () => 8, 2: varint, 5: () => 4 }[tag & 7]();
    fields[tag >> 3] = [...(fields[tag >> 3] ?? []), tag & 7 ? bytes.subarray(at, at + length) : varint()];
    at += length;
  }
  return fields;
}

/** By the field numbers of OTLP's trace.proto and common.proto. */
function spansIn(request) {
  const within = (messages, field) => messages.flatMap((message) => fieldsOf(message)[field] ?? []);
  const plain = ({ 1: text, 3: integer, 5: list }) =>
    text?.toString() ?? integer?.[0] ?? within(list, 1).map(fieldsOf).map(plain);
  return [1, 2, 2]
    .reduce(within, [request])
    .map(fieldsOf)
    .map((span) => ({
      trace: span[1][0].toString('hex'),
      id: span[2][0].toString('hex'),
      parent: span[4]?.[0].toString('hex'),
      name: String(span[5]),
      start: Number(span[7][0].readBigUInt64LE() / 1_000_000n),
      end: Number(span[8][0].readBigUInt64LE() / 1_000_000n),
      attributes: Object.fromEntries(span[9].map(fieldsOf).map((pair) => [pair[1], plain(fieldsOf(pair[2][0]))])),
      failed: within(span[15] ?? [], 3)[0] === 2,
    }));
}

export async function startCollector() {
  const collector = { requests: [], spans: [], answer: (response) => response.end() };
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    collector.requests.push({ path: request.url, headers: request.headers, body });
    collector.spans.push(...spansIn(body));
    collector.answer(response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => server.close().closeAllConnections();
  return Object.assign(collector, { url: `http://127.0.0.1:${server.address().port}`, close });
}

function definitions(model, shop) {
  const parameters = [{ name: 'q', in: 'query', schema: { type: 'string' } }];
  const paths = { '/find': { get: { operationId: 'find', parameters, responses: { 200: { description: 'Done.' } } } } };
  const openapi = { openapi: '3.0.3', info: { title: 'Shop', version: '1' }, paths };
  const workflow = (name, ...steps) => ({ kind: 'workflow', name, steps });
  const input = { text: '{{run.text}}' };
  const rest = (path) => ({ url: `${shop.url}${path}?q={{run.text}}`, credential_ref: 'KEY' });
  return [
    {
      kind: 'model',
      name: 'main',
      api: 'openai-chat',
      model: 'scripted',
      base_url: model.url,
      credential_ref: 'KEY',
      default: true,
    },
    { kind: 'toolserver', name: 'shop', openapi, base_url: shop.url },
    { kind: 'agent', name: 'Clerk', description: `You are Clerk. ${PROMPT}`, tools: [{ server: 'shop' }] },
    { kind: 'agent', name: 'Lead', description: `You are Lead. ${PROMPT}`, delegates: ['Clerk'] },
    workflow('inner', { id: 'ask', agent: 'Lead', input: '{{run.text}}' }),
    workflow(
      'outer',
      { id: 'read', sql: 'select {{run.text}}::text as text from generate_series(1, 1)' },
      { id: 'flaky', rest: rest('/flaky'), retry: { attempts: 2 } },
      { id: 'each', matrix: { rows: [1, 2], template: { tool: 'shop__find', input: { q: '{{run.text}}' } } } },
      { id: 'child', workflow: 'inner', input },
    ),
    workflow('refused', { id: 'call', rest: rest('/refuse') }),
    workflow('miscast', { id: 'cast', sql: 'select {{run.text}}::text::int' }),
  ];
}

export async function startObserved(settings) {
  const sqs = await startSqs();
  const secrets = await startSecretsManager({ otlp: 'x-team=planted%20header' });
  const env = { ...sqs.env, AWS_ENDPOINT_URL_SECRETS_MANAGER: secrets.url, ...settings };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const lines = [];
  for (const level of ['error', 'warn', 'info'])
    vi.spyOn(console, level).mockImplementation((line) => lines.push(line));
  vi.spyOn(process.stdout, 'write').mockImplementation((line) => lines.push(line) > 0);

  const model = await startScriptedModel(({ system, messages }) => {
    if (messages.at(-1).role === 'tool') return { text: `Done: ${PROMPT}` };
    const call = system.includes('You are Lead')
      ? { name: 'agent__Clerk', arguments: { input: PROMPT } }
      : { name: 'shop__find', arguments: { q: PROMPT } };
    return { calls: [call] };
  });
  let flakes = 0;
  const shop = await startService(({ path }) => {
    const json = { echo: `${PROMPT} ${SECRET}` };
    if (path.startsWith('/flaky') && flakes++ === 0) return { status: 503, json };
    return { status: path.startsWith('/refuse') ? 400 : 200, json };
  });

  const { database, operatorKey, admin } = await openLocalDatabase(await testDatabase());
  const options = { queueUrl: sqs.queueUrl, client: sqs.client };
  const backend = { database, queue: sqsQueue(options) };
  const network = createNetwork({ secrets: async () => SECRET, allowLoopback: true, allowedHosts: [] });
  const engine = new Engine({ ...backend, network });
  const runner = runnerHandler(engine, options);
  const gateway = await startGateway(apiHandler(engine));
  const api = clientFor({ url: gateway.url, key: operatorKey });
  await api.apply(definitions(model, shop));

  async function drain() {
    for (let round = 0; round < 30 && (await sqs.count()) > 0; round++) {
      await invokeWith(sqs, sqs.queueUrl, runner, await sqs.receive(sqs.queueUrl, 1));
    }
  }
  const parsed = () => lines.filter((line) => String(line).startsWith('{')).map((line) => JSON.parse(line));
  return {
    ...{ api, admin, database, model, shop, lines, drain },
    logs: () => parsed().filter(({ event }) => event),
    metrics: () => parsed().filter(({ _aws }) => _aws),
    tick: () => tickHandler(backend)({}, lambdaContext()),
    deadLetter: (body) => deadLetterHandler(backend)({ Records: [{ messageId: 'dead', body }] }, lambdaContext()),
    /** Of every stored reply. */
    async tokens() {
      const sum = (side) => `sum((content #>> '{usage,${side}_tokens}')::int) as ${side}`;
      const [{ input, output }] = await admin(`select ${sum('input')}, ${sum('output')} from p8_core.messages`);
      return { input: Number(input), output: Number(output) };
    },
    async run(workflow) {
      const { id } = await api.start(workflow, { text: PROMPT });
      await drain();
      return (await api.get(`/v1/runs/${id}`)).body;
    },
    async close() {
      await Promise.all([gateway, model, shop, secrets, network, database, sqs].map((part) => part.close()));
      vi.restoreAllMocks();
      vi.unstubAllEnvs();
    },
  };
}
