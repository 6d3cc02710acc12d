import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { describeOnPostgres } from './support/database.ts';
import { linkedLogin } from './support/logins.ts';
import { startServer } from './support/server.ts';

let server;
let mallory;
let alice;
let count = 0;

beforeAll(async () => {
  server = await startServer();
  await server.apply({ kind: 'agent', name: 'Note', description: 'Notes.', properties: { name: { type: 'string' } } });
  mallory = await server.user('rival', 'mallory', ['admin']);
  alice = await server.user('acme', 'alice');
  await alice.post('/v1/entities/Note/records', [{ name: 'secret of acme' }]);
  await mallory.post('/v1/entities/Note/records', [{ name: 'own note' }]);
});
afterAll(() => server.close());

/** A chain of statements that have got past the parser's check, to show what the database holds against by itself. */
async function unchecked(statements, { write = false } = {}) {
  const name = `unchecked_${++count}`;
  const steps = statements.map((_, index) => ({
    id: `s${index}`,
    sql: 'select 1',
    needs: index ? [`s${index - 1}`] : [],
  }));
  await server.apply({ kind: 'workflow', name, steps });
  for (const [index, text] of statements.entries()) {
    await server.admin(
      `update p8_core.workflow_steps
       set spec = jsonb_set(jsonb_set(spec, '{statement,text}', to_jsonb($1::text)), '{statement,write}', $2::jsonb)
       where step_no = $3::int and version_id = (select version_id from p8_core.definitions where name = $4)`,
      [text.replaceAll('%', '%%'), String(write), String(index), name],
    );
  }
  return name;
}

const runUnchecked = async (statements, options?) => mallory.run(await unchecked(statements, options));

/** Reads the notes after the seal has been replaced, in the same statement. */
const notesAfter = (seal) =>
  `select (select count(*)::int from entities.note where forged is not null) as notes,
     case when forged is not null then p8.user_id() end as caller
   from set_config('p8.caller', ${seal}, true) as forged`;
const NOBODY = [{ notes: 0, caller: null }];

describe('the sealed caller', () => {
  test('a step runs as its owner', async () => {
    const run = await runUnchecked(['select name, p8.user_id() as caller, current_user from entities.note']);
    expect(run.output).toEqual([{ name: 'own note', caller: mallory.id, current_user: 'p8_step' }]);
  });

  test('a seal with another identity in it means nobody', async () => {
    const run = await runUnchecked([
      notesAfter(`replace(current_setting('p8.caller'), '${mallory.id}', '${alice.id}')`),
    ]);
    expect(run.output).toEqual(NOBODY);
  });

  test.each(["''", "'nonsense'", 'repeat($$0$$, 200)'])('the seal %s means nobody', async (seal) => {
    expect((await runUnchecked([notesAfter(seal)])).output).toEqual(NOBODY);
  });

  test('a forged seal cannot plant a row through the defaults of its columns', async () => {
    const forged = `replace(current_setting('p8.caller'), '${mallory.id}', '${alice.id}')`;
    const insert = `insert into entities.note (name) select 'planted' from set_config('p8.caller', ${forged}, true) returning 1`;
    expect((await runUnchecked([insert], { write: true })).error).toMatch(/row-level security/);
  });

  test("another transaction's seal means nobody", async () => {
    const [{ seal }] = (await alice.run(await unchecked([`select current_setting('p8.caller') as seal`]))).output;
    expect(seal).toContain(alice.id);
    expect((await runUnchecked([notesAfter(`$seal$${seal}$seal$`)])).output).toEqual(NOBODY);
  });

  test('a function that seals restores the previous seal', async () => {
    const name = await unchecked(['select 1']);
    const [row] = await server.engine.database.driver.query(
      `select (select seal = current_setting('p8.caller') where run is not null) as restored
       from p8_core.act_as($1) as acting,
         lateral (select current_setting('p8.caller') where acting offset 0) as before (seal),
         lateral (select p8.start_workflow($2) where seal is not null offset 0) as started (run)`,
      [alice.id, name],
    );
    expect(row.restored).toBe('t');
  });

  test('a failing call leaves no identity on its connection', async () => {
    const { database } = server.engine;
    await expect(database.as(alice.id).call('get_run', { runId: crypto.randomUUID() })).rejects.toThrow('no run');
    const rows = await Promise.all(
      Array.from({ length: 12 }, () =>
        database.driver.query('select p8.user_id(), (select count(*) from entities.note)'),
      ),
    );
    expect(rows.flat()).toEqual(Array(12).fill({ user_id: null, count: '0' }));
  });

  test('called from a step, the engine only enqueues', async () => {
    await server.apply({ kind: 'workflow', name: 'inner', steps: [{ id: 'at', sql: 'select now()::text as at' }] });
    await server.apply({
      kind: 'workflow',
      name: 'outer',
      steps: [
        { id: 'start', sql: { statement: `select p8.start_workflow('inner') as id, now()::text as at`, write: true } },
      ],
    });
    const [{ id, at }] = (await alice.run('outer')).output;
    const inner = await alice.finished(id);
    expect(inner.status).toBe('succeeded');
    expect(inner.output[0].at).not.toBe(at);
  });
});

describe('the sandbox, with the parser out of the way', () => {
  test.each([
    [`select set_config('role', 'p8_owner', true)`, /cannot set parameter "role"/],
    [`select set_config('session_authorization', 'postgres', true)`, /cannot set parameter "session_authorization"/],
    ['select 1; alter function p8_core.run_sandboxed security invoker', /multi-query/],
    ['alter function p8_core.run_sandboxed security invoker', /cannot open ALTER FUNCTION/],
    ['explain analyze create temp table note as select 1', /permission denied/],
    ['select * from p8_core.deployment', /permission denied/],
    ['select * from p8_core.api_keys', /permission denied/],
    [`select p8_core.act_as('${crypto.randomUUID()}')`, /permission denied/],
    [`select p8.link_login('p8_step', 'acme', 'alice')`, /permission denied/],
    [`select pg_read_file('PG_VERSION')`, /permission denied/],
    [
      `select set_config('row_security', 'off', true), query_to_xml('table entities.note', true, true, '')`,
      /row-level security/,
    ],
  ])('%s fails its step', async (statement, error) => {
    const run = await runUnchecked([statement], { write: true });
    expect(run.status).toBe('failed');
    expect(run.error).toMatch(error);
  });

  test('a write that gives no rows is one statement too', async () => {
    const name = await unchecked(['delete from entities.note where false returning 1; reset all'], { write: true });
    await server.admin(
      `update p8_core.workflow_steps set spec = jsonb_set(spec, '{statement,has_rows}', 'false')
       where step_no = 0 and version_id = (select version_id from p8_core.definitions where name = $1)`,
      [name],
    );
    expect((await mallory.run(name)).error).toMatch(/multi-query/);
  });

  test("a write's kept plan serves each caller with their own values, through failures and past the number kept", async () => {
    const write = (n) => ({
      write: true,
      statement: `insert into entities.note (name) values ('{{run.word}}' || ${n} / {{run.by}})`,
    });
    const steps = Array.from({ length: 120 }, (_, n) => ({ id: `s${n}`, sql: write(n) }));
    await server.apply([
      { kind: 'workflow', name: 'many', steps },
      { kind: 'workflow', name: 'one', steps: steps.slice(0, 1) },
    ]);
    const [carol, dave] = [await server.user('acme', 'carol'), await server.user('other', 'dave')];
    expect((await carol.run('one', { word: 'never', by: 0 })).error).toContain('division by zero');
    for (const [client, word] of [
      [carol, 'c'],
      [dave, 'd'],
    ]) {
      await client.run('many', { word, by: 1 });
      await client.run('one', { word: word + word, by: 1 });
    }
    for (const [client, word] of [
      [carol, 'c'],
      [dave, 'd'],
    ]) {
      const { items } = (await client.get('/v1/entities/Note/records?limit=1000')).body;
      expect(items.map(({ name }) => name).sort()).toEqual(
        [...steps.map((_, n) => word + n), `${word}${word}0`].sort(),
      );
    }
  });

  test('a read cannot write', async () => {
    const run = await runUnchecked([`insert into entities.note (name) values ('x') returning 1`]);
    expect(run.error).toMatch(/read-only transaction/);
  });

  test('a read cannot make itself writable', async () => {
    const run = await runUnchecked([`select set_config('transaction_read_only', 'off', true)`]);
    expect(run.error).toMatch(/read-write mode/);
  });

  test("a read's settings are undone", async () => {
    const run = await runUnchecked([
      `select set_config('app.left_over', 'yes', false)`,
      `select coalesce(current_setting('app.left_over', true), '') as value`,
    ]);
    expect(run.output).toEqual([{ value: '' }]);
  });

  test("statistics show nothing of a table's hidden rows", async () => {
    await server.admin('analyze');
    const run = await runUnchecked([`select * from pg_stats where schemaname in ('entities', 'p8_core')`]);
    expect(run.output).toEqual([]);
  });
});

describe('the parser closes what the sandbox leaves open', () => {
  test.each([
    'select pg_advisory_lock(1)',
    'select (1::bigint).pg_advisory_lock',
    'select lo_create(0)',
    `select set_config('work_mem', '1GB', false)`,
    `select reltuples from pg_class where relname = 'note'`,
    `select pg_stat_get_live_tuples('entities.note'::regclass)`,
    'select query from pg_catalog.pg_stat_activity',
    'explain analyze create temp table t as select 1',
    `select query_to_xml('select 1', true, true, '')`,
    'select 1; select 2',
  ])('%s is refused at apply', async (statement) => {
    const reply = await server.post('/v1/definitions', {
      kind: 'workflow',
      name: 'refused',
      steps: [{ id: 'a', sql: { statement, write: true } }],
    });
    expect([400, 422]).toContain(reply.status);
    expect((await server.get('/v1/definitions/workflow/refused')).status).toBe(404);
  });
});

describeOnPostgres('a database login', () => {
  test('is its user outside a step, and never a fallback inside one', async () => {
    const login = await linkedLogin(server, 'rival', 'mallory');
    const name = await unchecked([notesAfter("''")]);
    expect((await login.query('select name from entities.note')).rows).toEqual([{ name: 'own note' }]);
    const [{ id }] = (await login.query('select p8.start_workflow($1) as id', [name])).rows;
    expect((await login.query('select output from p8.runs where id = $1', [id])).rows).toEqual([{ output: NOBODY }]);

    await login.query(`select set_config('p8.caller', 'forged', false)`);
    expect((await login.query('select name from entities.note')).rows).toEqual([]);
    await login.end();
  });
});
