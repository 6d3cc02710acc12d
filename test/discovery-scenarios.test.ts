// The scripts here know no tool's name beforehand: they choose from what they are sent.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { describeOnPostgres } from './support/database.ts';
import { activate, call, openapi, operation, resultsIn } from './support/discovery.ts';
import { startService } from './support/http-service.ts';
import { linkedLogin } from './support/logins.ts';
import { startServer } from './support/server.ts';

const require = createRequire(import.meta.url);
const PETSTORE = require.resolve('@readme/oas-examples/3.0/json/petstore.json');
const TASK = { name: 'T1234', description: 'Record the demo' };

function script(request) {
  const question = request.messages[0].text;
  const last = resultsIn(request).at(-1);
  const newest = request.tools.at(-1);
  const code = /T\d+/.exec(question)?.[0];
  if (!last && question.startsWith('Create')) {
    const saver = request.tools.find(({ description }) => description.includes('Save records by key'));
    return call(saver.name, { body: [{ name: code, description: question.split(': ')[1] }] });
  }
  if (!last) return code ? call('get_entities', { keys: [code] }) : call('help', { question });
  if (last.name === 'help') return activate(last.result.found[0].name);
  if (last.name === 'get_entities') {
    return activate(Object.entries(last.result.rows[0].functions).find(([, what]) => /comments/i.test(what))[0]);
  }
  if (last.name !== 'activate_functions_by_name') return { text: last.text };
  const [[argument, schema]] = Object.entries(newest.parameters.properties);
  return call(newest.name, { [argument]: code ?? schema.items.enum.filter((value) => question.includes(value)) });
}

let prism, model, server, ann, tracker, pets;

beforeAll(async () => {
  const args = [require.resolve('@stoplight/prism-cli/dist/index.js'), 'mock', '-h', '127.0.0.1', '-p', '0', PETSTORE];
  prism = spawn(process.execPath, args, { env: { SCARF_ANALYTICS: 'false' }, stdio: ['ignore', 'pipe', 'inherit'] });
  const prismUrl = await new Promise((resolve, reject) => {
    let printed = '';
    prism.on('exit', () => reject(new Error(`Prism ended: ${printed}`)));
    prism.stdout.on('data', (text) => {
      printed += text;
      const [, url] = /listening on (http:\/\/127\.0\.0\.1:\d+)\s/.exec(printed) ?? [];
      if (url) resolve(url);
    });
  });
  // In front of Prism, to see each call. `base_url` replaces the document's own server, which is on the internet.
  pets = await startService(async ({ path, headers: { authorization } }) => {
    const reply = await fetch(prismUrl + path, { headers: { authorization, accept: 'application/json' } });
    return { status: reply.status, json: await reply.json() };
  });
  tracker = await startService(({ path }) => ({ json: [`A comment at ${path}`] }));
  model = await startScriptedModel(script);
  const env = { P8_SECRET_PETS: 'made-up', P8_SECRET_TRACKER: 'made-up' };
  server = await startServer({ env });
  ann = await server.user('acme', 'ann');
  env.P8_SECRET_API = ann.key;

  const task = { parameters: [{ name: 'task', in: 'path', required: true, schema: { type: 'string' } }] };
  const comments = openapi({ '/tasks/{task}/comments': { get: operation('task_comments', 'Lists them.', task) } });
  const toolServer = (name, rest) => ({ kind: 'toolserver', name, credential_ref: name.toUpperCase(), ...rest });
  await server.apply([
    { kind: 'model', name: 'fast', api: 'openai-chat', model: 'scripted', base_url: model.url },
    toolServer('pets', { openapi: require(PETSTORE), base_url: pets.url, discoverable: true }),
    toolServer('tracker', { openapi: comments, base_url: tracker.url }),
    toolServer('api', { openapi: `${server.url}/openapi.json`, base_url: server.url }),
  ]);
  const { tools } = (await server.get('/v1/definitions/toolserver/api')).body;
  const saver = tools.find(({ description }) => description.includes('Save records by key')).name;
  await server.apply([
    { kind: 'agent', name: 'Assistant', description: 'You answer questions.' },
    {
      kind: 'agent',
      name: 'Task',
      description: 'You manage tasks.',
      properties: { name: { type: 'string' }, description: { type: 'string' } },
      output: 'text',
      tools: [{ server: 'api', tools: [saver], bind: { name: 'Task' } }],
      functions: { task_comments: 'Comments on this task.' },
    },
  ]);
});

afterAll(async () => {
  const ended = once(prism, 'exit');
  prism.kill();
  await Promise.all([ended, server.close(), model.close(), tracker.close(), pets.close()]);
});

const ask = async (agent, input) => (await ann.post(`/v1/agents/${agent}/turns`, { input })).body;
const called = () => resultsIn(model.requests.at(-1)).map(({ name }) => name);

function expectSoldPets(output) {
  expect(called()).toEqual(['help', 'activate_functions_by_name', 'pets__findPetsByStatus']);
  expect(pets.requests.splice(0)).toMatchObject([{ path: '/pet/findByStatus?status=sold' }]);
  expect(JSON.parse(output)).toMatchObject([{ name: 'doggie' }]);
}

test('a Task agent saves a task through the API tool that it names', async () => {
  expect(await ask('Task', 'Create task T1234: Record the demo')).toMatchObject({ output: '{"saved":1}' });
  expect(called()).toEqual([expect.stringMatching(/^api__/)]);
  expect((await ann.get('/v1/entities/Task/records')).body.items).toMatchObject([TASK]);
});

test('the same agent finds sold pets through help', async () => {
  expectSoldPets((await ask('Task', 'Find sold pets')).output);
});

describeOnPostgres('from SQL', () => {
  test('p8.run finds them too', async () => {
    const sql = await linkedLogin(server, 'acme', 'ann');
    const { rows } = await sql
      .query("select p8.run('Find sold pets', 5, 'fast', 'Task') as id")
      .finally(() => sql.end());
    expectSoldPets((await ann.finished(rows[0].id)).output);
  });
});

test('a general agent looks a record up, and calls the function that comes with it', async () => {
  await ann.post('/v1/entities/Task/records', [TASK]);
  const { output } = await ask('Assistant', 'What are the comments on T1234?');
  expect(called()).toEqual(['get_entities', 'activate_functions_by_name', 'tracker__task_comments']);
  expect(output).toBe('["A comment at /tasks/T1234/comments"]');
});
