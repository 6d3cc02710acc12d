import { afterAll, beforeAll, expect, test } from 'vitest';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { untilStep } from './support/runs.ts';
import { startServer } from './support/server.ts';

const SECRET = 'acme-secret';

let server;
let model;
let alice;
let outsiders;
/** What each path placeholder could be, all of it Alice's. */
let known;

beforeAll(async () => {
  [server, model] = await Promise.all([startServer(), startScriptedModel(() => ({ text: 'Noted.' }))]);
  await server.apply(`
kind: model
name: scripted
api: openai-chat
model: scripted
base_url: ${model.url}
---
kind: agent
name: Note
description: Takes notes.
output: text
properties: {name: {type: string}, text: {type: string}}
---
kind: workflow
name: busy
steps:
  - {id: each, matrix: {rows: ['{{run.secret}}'], template: {sql: 'select {{item}} as secret'}}}
  - {id: go, needs: [each], signal: true}
  - {id: job, needs: [each], work: true, input: '{{run.secret}}'}
  - {id: unclaimed, needs: [job], work: true, input: '{{run.secret}}'}
`);
  alice = await server.user('acme', 'alice');
  const worker = await server.user('acme', 'worker', ['worker']);
  outsiders = {
    "another tenant's admin": await server.user('rival', 'mallory', ['admin']),
    "another tenant's operator": server,
    'a colleague': await server.user('acme', 'bob'),
  };

  await alice.post('/v1/entities/Note/records', [{ name: 'plan', text: SECRET }]);
  const run = await alice.start('busy', { secret: SECRET });
  await untilStep(alice, run.id, 'go', 'waiting');
  const turn = (await alice.post('/v1/agents/Note/turns', { input: SECRET, session: 'chat' })).body;
  const idsOf = async (path) => (await alice.get(path)).body.items.map(({ id }) => id);
  known = {
    id: [
      run.id,
      turn.run,
      ...(await idsOf('/v1/entities/Note/records')),
      ...(await idsOf('/v1/sessions')),
      ...(await idsOf('/v1/keys')),
    ],
    lease: (await worker.post('/v1/leases', {})).body.items.map(({ lease }) => lease),
    name: ['Note', 'busy'],
    step: ['go', 'each'],
  };
  expect(known.id).toHaveLength(5);
});
afterAll(() => Promise.all([server.close(), model.close()]));

function fill(path) {
  const [placeholder, name] = /\{(\w+)\}/.exec(path) ?? [];
  if (!placeholder) return [path];
  return (known[name] ?? ['plan']).flatMap((value) => fill(path.replace(placeholder, value)));
}

const everythingOfAlices = () =>
  Promise.all(
    [`/v1/runs/${known.id[0]}`, '/v1/entities/Note/records', '/v1/sessions'].map(
      async (path) => (await alice.get(path)).text,
    ),
  );

// The routes come from the API's own description, so that a new one cannot be forgotten.
test.each(["another tenant's admin", "another tenant's operator", 'a colleague'])(
  'no route gives %s anything of a user, or changes it',
  async (who) => {
    const before = await everythingOfAlices();
    const { paths } = (await server.get('/openapi.json')).body;
    const calls = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).flatMap((method) => fill(path).map((url) => ({ method, path, url }))),
    );
    expect(calls.length).toBeGreaterThan(40);

    for (const { method, path, url } of calls) {
      // Definitions and everybody's keys are an operator's to take away.
      if (outsiders[who] === server && method === 'delete' && /^\/v1\/(definitions|keys)/.test(path)) continue;
      const { status, text } = await outsiders[who][method](url, ...(['post', 'put'].includes(method) ? [{}] : []));
      const call = `${method} ${url} gave ${status} ${text}`;
      expect(status, call).toBeLessThan(500);
      expect(text, call).not.toContain(SECRET);
      if (/\{(id|lease)\}/.test(path)) expect(status, call).toBeGreaterThanOrEqual(400);
      else for (const id of known.id) expect(text, call).not.toContain(id);
    }
    expect(await everythingOfAlices()).toEqual(before);
  },
);

async function runSql(client, statement) {
  await server.apply({ kind: 'workflow', name: 'probe', steps: [{ id: 'probe', sql: { statement, write: true } }] });
  return client.run('probe');
}

test('no table, view or function that a step can name shows anything of another user', async () => {
  const relations = await server.admin(
    `select relnamespace::regnamespace || '.' || quote_ident(relname) as name from pg_class
     where relnamespace in ('p8'::regnamespace, 'entities'::regnamespace) and relkind in ('r', 'v')`,
  );
  const sources = [...relations.map(({ name }) => name), `p8.matrix_results('${known.id[0]}', 'each')`];
  const matching = sources.map(
    (source) => `(select count(*) from ${source} t where t::text like '%acme-' || 'secret%')`,
  );
  const statement = `select array[${matching}] as counts`;

  const own = (await runSql(alice, statement)).output[0].counts;
  expect(own.filter(Boolean).length).toBeGreaterThanOrEqual(3);
  for (const outsider of Object.values(outsiders)) {
    expect((await runSql(outsider, statement)).output).toEqual([{ counts: sources.map(() => 0) }]);
  }
});

test("a step can neither change nor plant another user's rows, nor learn of them from a key or an error", async () => {
  const before = await everythingOfAlices();
  const { tenant_id } = (await alice.get('/v1/me')).body;
  for (const outsider of Object.values(outsiders)) {
    const outcome = async (statement) => {
      const { output, error } = await runSql(outsider, statement);
      return error ?? output;
    };
    expect(await outcome(`update entities.note set text = 'changed' returning name`)).toEqual([]);
    expect(await outcome('delete from entities.note returning name')).toEqual([]);
    expect(await outcome('select 1 from entities.note where text::int = 1')).toEqual([]);
    expect(await outcome(`insert into entities.note (name) values ('plan') returning name`)).toEqual([
      { name: 'plan' },
    ]);
    for (const planting of [
      `insert into entities.note (name, tenant_id, owner_id) values ('plan', '${tenant_id}', '${alice.id}')`,
      `update entities.note set tenant_id = '${tenant_id}', owner_id = '${alice.id}'`,
    ]) {
      expect(await outcome(planting)).toMatch(/row-level security|permission denied/);
    }
  }
  expect(await everythingOfAlices()).toEqual(before);
});

test("an admin sees the tenant's runs, and a viewer cannot start one", async () => {
  expect((await (await server.user('acme', 'boss', ['admin'])).get(`/v1/runs/${known.id[0]}`)).text).toContain(SECRET);
  expect((await (await server.user('acme', 'guest', ['viewer'])).post('/v1/workflows/busy/runs', {})).status).toBe(403);
});
