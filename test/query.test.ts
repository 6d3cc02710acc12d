import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { MODES } from '../packages/p8ql/modes.ts';
import { describeOnPostgres } from './support/database.ts';
import { startService } from './support/http-service.ts';
import { embeddingModel, linkedEntity, queryWithin, remember } from './support/memory.ts';
import { cleanUp, p8 } from './support/process.ts';
import { statuses, stepOf, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

let server, model, provider, ann;
/** How many calls the embedding provider is still to fail. */
let outages = 0;

beforeAll(async () => {
  model = await startScriptedModel(() => ({}));
  provider = await startService(async ({ body }) => {
    if (outages > 0 && outages--) return { status: 500, json: { error: { message: 'overloaded' } } };
    return { json: await (await fetch(`${model.url}/embeddings`, { method: 'POST', body })).json() };
  });
  server = await startServer();
  await server.apply([embeddingModel('words', provider.url), linkedEntity('Task'), linkedEntity('Project')]);
  await server.admin('create table public.orders (item text)');
  await server.admin("select p8.share_table('public.orders')");
  ann = await server.user('acme', 'ann');
  await remember(ann, 'Project', [['Launch', 'ship the product']]);
  await remember(ann, 'Task', [
    ['T-1', 'record the demo', 'Launch'],
    ['T-2', 'water the plants', 'Launch'],
    ['42', 'find the question'],
  ]);
  await ann.run(
    await workflowOf(server, [
      { id: 'add', sql: { write: true, statement: "insert into public.orders values ('tea')" } },
    ]),
  );
});
afterAll(() => Promise.all([server.close(), model.close(), provider.close(), cleanUp()]));

const ask = (query, user = ann) => user.post('/v1/query', { query });
const names = (rows) => rows.map(({ name }) => name);
const runSteps = async (steps, input?, rest?) => ann.run(await workflowOf(server, steps, rest), input);

describe('POST /v1/query', () => {
  test('SQL gives its rows, with every digit', async () => {
    const { text } = await ask("-- why\n(select name, 9007199254740993 as n from task where name like 'T-1%');");
    expect(text).toBe('{"mode":"SQL","rows":[{"name":"T-1","n":9007199254740993}],"unresolved":[],"truncated":false}');
  });

  test.each([
    ['select generate_series(1, 1000)', 1000, undefined],
    ['select generate_series(1, 1e9::int)', 1000, 'first 1,000 rows'],
    ["select repeat('é', 150000) from generate_series(1, 9)", 3, '1 MB'],
    ["select repeat('x', 2000000)", 0, '1 MB'],
  ])('%s gives %i rows', async (query, count, note) => {
    const { rows, truncated, notes } = (await ask(query)).body;
    expect([rows.length, truncated, notes]).toEqual([count, Boolean(note), note && [expect.stringContaining(note)]]);
  });

  test.each([
    ['select * from tasks', /no table entities.tasks .* run SCHEMA, or use one of: .*entities.task,.*public.orders/],
    ['select nme from task', /Perhaps you meant .*task.name.* entities.task has id, .*body/],
    ['select 1 / 0', /division by zero/],
    ['select name + 1 from task', /operator does not exist.* explicit type casts/],
    ['select “name” from task', /curly quote/],
    ['select 1; select 2', /exactly one/],
    ['with gone as (delete from task returning 1) select * from gone', /DELETE changes data/],
    ['select * from pg_catalog.pg_roles', /no table pg_catalog.pg_roles/],
    ['select * from p8_core.users', /no table p8_core.users/],
    ['select * from pg_roles', /pg_roles is not allowed/],
    ["select current_setting('p8.caller')", /current_setting is not allowed/],
    ['SEMANTIC "a" FROM Tusk', /no entity "Tusk".*Task/],
  ])('%s is a 400 that helps', async (query, advice) => {
    expect((await ask(query)).body).toMatchObject({ status: 400, detail: expect.stringMatching(advice) });
  });

  test.each([
    ['select item from public.orders', [{ item: 'tea' }]],
    ["with t as (select name from p8.get_entities('{t-1}')) select * from t", [{ name: 'T-1' }]],
    ['LOOKUP "t-2"', [{ name: 'T-2' }]],
  ])('%s takes one round trip after the key is checked', async (query, rows) => {
    const sent = vi.spyOn(server.engine.database, 'withKey').mockImplementation((keyHash) => {
      const routines = Object.getPrototypeOf(server.engine.database).withKey.call(server.engine.database, keyHash);
      return { call: vi.fn(routines.call) };
    });
    expect((await ask(query)).body.rows).toMatchObject(rows);
    expect(sent.mock.results.flatMap(({ value }) => value.call.mock.calls)).toHaveLength(1);
    sent.mockRestore();
  });

  test("a provider's failure is a 503 that names a way round", async () => {
    outages = 1;
    expect((await ask('SEARCH "demo" FROM Task')).body).toMatchObject({
      status: 503,
      detail: expect.stringMatching(/could not be embedded.*overloaded.*TEXT/),
    });
  });

  test.each(['select 1', 'SCHEMA', 'SEARCH "a" FROM Task'])('%s needs data.read', async (query) => {
    expect((await ask(query, await server.user('acme', `worker ${query}`, ['worker']))).status).toBe(403);
  });

  test('an entity may have the name of a facet, and TEXT says that it does not search its numbers', async () => {
    await server.apply({
      kind: 'agent',
      name: 'Models',
      description: 'Cars.',
      properties: { year: { type: 'integer' } },
    });
    await ann.post('/v1/entities/Models/records', [{ year: 1987 }]);
    expect((await ask('SCHEMA "Models"')).body.rows).toMatchObject([{ entity: 'Models', records: 1 }]);
    expect((await ask('SCHEMA "models"')).body.rows).toMatchObject([{ model: 'words' }]);
    expect((await ask('TEXT "1987" FROM Models')).body).toMatchObject({
      rows: [],
      notes: [expect.stringContaining('SELECT')],
    });
  });

  test('SCHEMA teaches the modifiers that the parser takes', async () => {
    const { rows } = (await ask('SCHEMA "modes"')).body;
    for (const [mode, { modifiers }] of Object.entries(MODES)) {
      expect(rows.find((row) => row.mode === mode).syntax.match(/FROM|USING|DEPTH|TYPE|LIMIT/g) ?? []).toEqual(
        modifiers,
      );
    }
  });
});

describeOnPostgres('a slow query', () => {
  test('says that it timed out', async () => {
    const hasty = await startServer({ env: { P8_STATEMENT_TIMEOUT: '1' } });
    const { body } = await ask('select pg_sleep(20)', hasty).finally(() => hasty.close());
    expect(body).toMatchObject({ status: 504, detail: expect.stringContaining('time limit') });
  });
});

describe('a query held to some entities', () => {
  const within = (text, entities = ['Task']) => queryWithin(server, ann, entities, text);

  test.each([
    'select * from project',
    'select * from p8.runs',
    'select * from p8.messages',
    'select * from public.orders',
    'SEMANTIC "ship" FROM Project',
    'TEXT "ship" FROM Project',
  ])('refuses %s', async (text) => {
    expect((await ask(text)).status).toBe(200);
    await expect(within(text)).rejects.toThrow(/there is no (table|entity) .*one of:? (entities.task|Task)$/);
  });

  test('is told of no edge made by hand beyond them', async () => {
    await ann.post('/v1/edges', [
      { from: '42', relation: 'follows', to: 'T-2' },
      { from: 'Launch', relation: 'sold_to', to: 'Rival' },
    ]);
    const relations = ({ rows }) => rows.map(({ relation }) => relation);
    expect(relations((await ask('SCHEMA "relations"')).body)).toEqual(['part_of', 'follows', 'sold_to']);
    expect(relations(await within('SCHEMA "relations"'))).toEqual(['part_of', 'follows']);
    expect(names((await within('GRAPH "42" TYPE follows')).rows)).toEqual(['T-2']);
    expect((await within('GRAPH "42" TYPE sold')).notes).toEqual([expect.stringMatching(/write one of part_of\.$/)]);
    await ann.delete('/v1/edges?from=42&relation=follows&to=T-2');
  });

  test('meets the policies too, where the names of its tables are not seen', async () => {
    const run = await runSteps([{ id: 'each', matrix: { rows: [1], template: { sql: 'select 1' } } }]);
    const sql = `select (select count(*) from task) as tasks, (select count(*) from project) as projects,
      (select count(*) from p8.runs) as runs, (select count(*) from public.orders) as orders,
      (select count(*) from p8.entities) as entities, (select count(*) from p8.matrix_results('${run.id}', 'each')) as items`;
    const counts = async (entities?) =>
      (await server.engine.database.as(ann.id).call('query_sql', { sql, tables: [], entities })).rows[0];
    expect(await counts(['Task'])).toEqual({ tasks: 3, projects: 0, runs: 0, orders: 0, entities: 1, items: 0 });
    expect(Object.values(await counts([]))).toEqual([0, 0, 0, 0, 0, 0]);
    expect(Object.values(await counts())).not.toContain(0);
  });
});

describe('a p8ql step', () => {
  test.each([
    ['LOOKUP "{{run.v}}"', 't-1', ['T-1']],
    ['LOOKUP {{run.v}}', 42, ['42']],
    ['LOOKUP "42", {{run.v}}', ['T-2', { name: 'T-1' }], ['42', 'T-2', 'T-1']],
    ["LOOKUP 'T-{{run.v}}' -- {{ not a reference", 2, ['T-2']],
    ['LOOKUP "{{run.v}}"', 'T-1", "T-2', []],
    ['LOOKUP "T-1", "T-2" LIMIT {{run.v}}', '1', ['T-1']],
    ['LOOKUP "T-1", "T-2" LIMIT {{run.none ?? null}}', 0, ['T-1', 'T-2']],
    ['GRAPH "T-1" DEPTH {{run.v.0}} TYPE {{run.v.1}}', [2, 'part_of'], ['Launch', 'T-2']],
    ['TEXT "the {{run.v}}" FROM Task', 'plants', ['T-2']],
    ['SEMANTIC {{run.v}} FROM Task USING words LIMIT 1', 'record the demo', ['T-1']],
    ['```sql\nselect name from task where body like {{run.v}};\n```', 'water%', ['T-2']],
  ])('binds %s to %j', async (p8ql, v, found) => {
    const run = await runSteps([{ id: 'find', p8ql }], { v });
    expect([run.error, names(run.output ?? [])]).toEqual([null, found]);
  });

  test.each([
    ['GRAPH {{run.v}}', ['a', 'b'], 'GRAPH takes one text, and was given 2'],
    ['LOOKUP {{run.v}}', { id: 1 }, 'is not text, a number or a row with a name'],
    ['SEARCH {{run.v}} FROM Task', null, 'null is not text'],
    ['LOOKUP "a" LIMIT {{run.v}}', '1; select 1', 'LIMIT needs a small whole number'],
    ['LOOKUP "a" LIMIT {{run.v}}', 1001, '1 to 1000'],
    ['GRAPH "a" TYPE {{run.v}}', ['a'], 'TYPE needs the name of one relation'],
    ['SEARCH {{run.w}} FROM Task', 1, '{{run.w}} has no value'],
  ])('fails %s with %j at once', async (p8ql, v, error) => {
    const run = await runSteps([{ id: 'find', p8ql }], { v });
    expect(stepOf(run, 'find')).toMatchObject({ status: 'failed', attempts: 1, error: expect.stringContaining(error) });
  });

  test.each([
    ['TEXT "a" FROM Tusk', 'did you mean \\"Task\\"'],
    ['SEARCH "a" FROM Task USING word', 'did you mean \\"words\\"'],
    ['TEXT "a" FROM {{run.entity}}', '{{run.entity}}: the entity is checked when the workflow is applied'],
    ['{{run.query}}', '{{run.query}} is bound as a value'],
    ['LOOKUP "a" {{run.more}}', '{{run.more}} cannot stand there'],
    ['LOOKUP "{{steps.gone.result}}"', 'there is no step'],
    ['LOOKUP "{{run"', 'is not a template'],
    ['delete from task', 'P8QL only reads'],
  ])('%s is refused at apply', async (p8ql, fault) => {
    await expect(workflowOf(server, [{ id: 'find', p8ql }])).rejects.toThrow(fault);
  });

  test('takes the rows of another as its names', async () => {
    const when = 'jsonb_array_length({{steps.find.result}}) > 0';
    const steps = [
      { id: 'find', p8ql: 'SEARCH "{{run.question}}" FROM Task LIMIT {{run.count ?? 1}}' },
      { id: 'related', needs: ['find'], when, p8ql: 'RELEVANCE {{steps.find.result}}' },
    ];
    expect(names((await runSteps(steps, { question: 'demo' })).output)).toEqual(['Launch', 'T-2']);
  });

  test('has the rest of the reply as its response', async () => {
    const steps = [
      { id: 'some', p8ql: 'LOOKUP "T-1", "T-2", "nobody" LIMIT 1' },
      { id: 'many', p8ql: 'select generate_series(1, 2000)' },
      { id: 'near', p8ql: 'SEMANTIC "ship" FROM Project' },
    ];
    const output = steps.map(({ id }) => `{{steps.${id}.response}}`);
    expect((await runSteps(steps, {}, { output })).output).toEqual([
      { unresolved: ['nobody'], truncated: true, notes: expect.arrayContaining([expect.stringContaining('nobody')]) },
      { unresolved: [], truncated: true, notes: [expect.stringContaining('1,000')] },
      { unresolved: [], truncated: false, notes: [] },
    ]);
  });

  test.each(['LOOKUP', 'RELEVANCE'])('%s of no names gives no rows', async (mode) => {
    expect((await runSteps([{ id: 'none', p8ql: `${mode} {{run.names}}` }], { names: [] })).output).toEqual([]);
  });

  test('that embeds is one step, with its own when, retry and continue_on', async () => {
    const p8ql = 'SEARCH "demo" FROM Task LIMIT 1';
    outages = 3;
    const run = await runSteps([
      { id: 'never', when: 'false', p8ql },
      { id: 'lost', p8ql, retry: { attempts: 2, backoff: 0 }, continue_on: 'failed' },
      { id: 'found', needs: ['lost'], p8ql, retry: { backoff: 0 }, timeout: '20s' },
    ]);
    expect(statuses(run)).toEqual({ never: 'skipped', lost: 'failed', found: 'succeeded' });
    expect(stepOf(run, 'lost').error).toContain('overloaded');
    expect(stepOf(run, 'found')).toMatchObject({ kind: 'p8ql', attempts: 2, result: [{ name: 'T-1' }] });
  });

  test.each(['TEXT', 'SEARCH'])("%s serves as a matrix's template and as an undo", async (mode) => {
    const template = { p8ql: `${mode} {{item}} FROM Task LIMIT 1` };
    const run = await runSteps([
      { id: 'each', matrix: { rows: ['demo', 'plants'], template }, compensate_with: 'undo' },
      {
        id: 'read',
        needs: ['each'],
        sql: "select result -> 0 ->> 'name' as name from p8.matrix_results({{run.$id}}, 'each')",
      },
      { id: 'stop', needs: ['read'], fail: 'enough' },
      { id: 'undo', p8ql: `${mode} "question" FROM Task LIMIT 1` },
    ]);
    expect(names(stepOf(run, 'read').result)).toEqual(['T-1', 'T-2']);
    expect([run.compensation, names(stepOf(run, 'undo').result)]).toEqual(['done', ['42']]);
  });
});

test('p8 query prints a table, what was not found, or JSON', async () => {
  const cli = (...args) => p8(['query', ...args], { env: { P8_URL: ann.url, P8_KEY: ann.key } });
  const [shown, json, refused] = await Promise.all([
    cli('LOOKUP "t-1", "T-9"'),
    cli('select 1 as a', '--json'),
    cli('LOKUP'),
  ]);
  expect(shown.stdout).toBe('entity  name  body             parent\nTask    T-1   record the demo  Launch\n');
  expect(shown.stderr).toMatch(/^Not found: "T-9"\nNo record is named "T-9"/);
  expect(JSON.parse(json.stdout).rows).toEqual([{ a: 1 }]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('write LOOKUP') });
});
