import { afterAll, beforeAll, expect, test } from 'vitest';
import { setUpRoastery } from '../examples/roastery/set-up.ts';
import { DEFAULT_PORT } from '../packages/cli/defaults.ts';
import { listenOnLoopback, onPortOrAny } from '../packages/cli/serving.ts';
import { cleanUp, freshData, launch, p8 } from './support/process.ts';
import { clientFor } from './support/server.ts';

const SERVING = /[\s\S]*Serving on (\S+)\. /;
const REPLY = 'Sorry about that, Maeve. We have 14 bags of Kenya Nyeri in stock, so a replacement leaves today.';

let env;
let example;
let output;
let client;

beforeAll(async () => {
  env = await freshData();
  example = launch('examples/start.ts', [], { env: { ...env, PORT: '0' } });
  const [text, url] = await example.printed(SERVING);
  output = text;
  client = clientFor({ url, key: /Bearer (\S+)"/.exec(output)[1] });
});
afterAll(cleanUp);

test('it prints each step and the result, and says that the model is scripted', () => {
  expect(output).toContain('Model: scripted');
  const steps = [...output.matchAll(/^ {2}(\w+) +succeeded/gm)].map(([, id]) => id);
  expect(steps).toEqual(['ticket', 'order', 'resolve', 'record']);
  expect(output).toContain(`"reply": "${REPLY}"`);
});

test("the reply is on the ticket, and the agent's answer is a record", async () => {
  const tickets = (await client.get('/v1/entities/Ticket/records')).body.items;
  expect(tickets.filter(({ status }) => status === 'answered')).toMatchObject([{ name: 'T-1001', reply: REPLY }]);
  expect((await client.get('/v1/entities/Resolution/records')).body.items).toMatchObject([{ action: 'replace' }]);
});

test('the commands that it suggests work', async () => {
  const results = [];
  for (const [, command] of output.matchAll(/npm run -s p8 -- (.*)/g)) {
    const args = command.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ''));
    results.push(await p8(args, { env }));
  }
  expect(results).toMatchObject([
    { code: 0, stdout: expect.stringContaining('short of Colombia Huila until Thursday, so we will refund') },
    { code: 0, stdout: expect.stringContaining('Colombia Huila: 1 in stock') },
    { code: 0, stdout: expect.stringContaining(REPLY) },
  ]);

  const [, authorization, address] = /curl -H "Authorization: (.*)" (\S+)/.exec(output);
  expect((await fetch(address, { headers: { authorization } })).status).toBe(200);
});

// Only the set-up: no run is started, so nothing calls the provider.
test.each([
  ['OPENAI_API_KEY', 'openai'],
  ['ANTHROPIC_API_KEY', 'anthropic'],
])('with %s, the same data is set up for the real model', async (name, model) => {
  await (await setUpRoastery(client, { env: { [name]: 'made-up' } })).close();
  expect((await client.get(`/v1/definitions/model/${model}`)).body.document.default).toBe(true);
});

test('it works again on the same data, and finds another port when the usual one is taken', async () => {
  expect((await example.kill('SIGINT')).code).toBe(0);
  const squatter = await onPortOrAny(DEFAULT_PORT, (port) => listenOnLoopback(port, () => new Response()));
  const [again, otherUrl] = await launch('examples/start.ts', [], { env }).printed(SERVING).finally(squatter.close);
  expect(otherUrl).not.toBe(squatter.url);
  expect(again).toContain(REPLY);
});
