import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { describeOnPostgres } from './support/database.ts';
import { linkedLogin } from './support/logins.ts';
import { effects, eventually, startObedientService, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

describe("a table of the user's own", () => {
  let server;
  beforeAll(async () => {
    server = await startServer();
    await server.admin('create schema shop');
    await server.admin('create table shop.orders (id serial primary key, due date not null)');
  });
  afterAll(() => server.close());

  const steps = [
    { id: 'add', sql: { write: true, statement: 'insert into shop.orders (due) values ({{run.due}})' } },
    { id: 'all', needs: ['add'], sql: 'select due from shop.orders' },
  ];

  test('is open to steps once it is shared, under the same policies as records', async () => {
    await expect(workflowOf(server, steps)).rejects.toThrow('shop.orders');
    await server.admin(`select p8.share_table('shop.orders', 'tenant')`);
    const name = await workflowOf(server, steps);
    const dates = async (tenant, user, due) =>
      (await (await server.user(tenant, user)).run(name, { due })).output.map((row) => row.due);
    expect(await dates('acme', 'alice', '2027-01-01')).toEqual(['2027-01-01']);
    expect(await dates('rival', 'mallory', '2027-01-02')).toEqual(['2027-01-02']);
    expect(await dates('acme', 'bob', '2027-01-03')).toEqual(['2027-01-01', '2027-01-03']);
  });

  test('is refused while it has rows that belong to nobody, or a policy that would open it', async () => {
    await server.admin('create table shop.old as select 1 as n');
    await expect(server.admin(`select p8.share_table('shop.old')`)).rejects.toThrow('belong to nobody');
    await server.admin('create table shop.open ()');
    await server.admin('create policy everyone on shop.open using (true)');
    await expect(server.admin(`select p8.share_table('shop.open')`)).rejects.toThrow('applies to steps too');
  });
});

describeOnPostgres('with no server or runner alive', () => {
  test('psql alone takes 200 steps with a fan-out to succeeded', async () => {
    const server = await startServer();
    await server.apply(effects.definition);
    const each = {
      matrix: { rows: 'select generate_series(1, 300) as n', template: { sql: effects.write('child {{item.n}}') } },
    };
    const steps = Array.from({ length: 200 }, (_, n) => ({
      id: `s${n}`,
      needs: n ? [`s${n - 1}`] : [],
      ...(n === 100 ? each : n === 150 ? { timer: '100ms' } : { sql: effects.write(n) }),
    }));
    const name = await workflowOf(server, steps);
    await server.user('acme', 'alice');
    const login = await linkedLogin(server, 'acme', 'alice');
    await Promise.all([login.end(), server.close()]);

    const psql = promisify(execFile)(join(process.env.TEST_POSTGRES_BIN ?? '', 'psql'), [
      '-XAt',
      '-v',
      'ON_ERROR_STOP=1',
      login.url,
    ]);
    psql.child.stdin.end(`
      select p8.start_workflow('${name}') as run \\gset
      call p8.wait(:'run');
      select count(*), count(distinct label) from entities.effect;
      select status, count(*) from p8.steps group by 1;`);
    expect((await psql).stdout).toBe('succeeded|[]|\n498|498\nsucceeded|200\n');
  });
});

describeOnPostgres('a login', () => {
  let server;
  let service;
  let alice;
  let login;
  beforeAll(async () => {
    [server, service] = await Promise.all([startServer(), startObedientService()]);
    await server.apply(effects.definition);
    alice = await server.user('acme', 'alice');
    login = await linkedLogin(server, 'acme', 'alice');
  });
  afterAll(() => Promise.all([login.end(), server.close(), service.close()]));

  const start = async (steps) =>
    (await login.query('select p8.start_workflow($1) as id', [await workflowOf(server, steps)])).rows[0].id;
  const wait = async (id, timeout = null) => (await login.query('call p8.wait($1, $2)', [id, timeout])).rows[0];

  test('finishes a short SQL-only run inside its own transaction, which can take it back', async () => {
    await login.query('begin');
    const id = await start([{ id: 'a', sql: effects.write('a') }]);
    expect((await login.query('select status from p8.runs where id = $1', [id])).rows).toEqual([
      { status: 'succeeded' },
    ]);
    await login.query('rollback');
    expect((await alice.get(`/v1/runs/${id}`)).status).toBe(404);
    expect(await effects.of(server, id)).toEqual([]);
  });

  test('rings the relay once a transaction, and waits for the runner', async () => {
    const rings = [];
    login.on('notification', ({ channel }) => rings.push(channel));
    await login.query('listen p8_outbox');
    const id = await start(['a', 'b'].map((step) => ({ id: step, rest: service.at(`/ok/${step}`) })));
    expect(await wait(id)).toEqual({
      status: 'succeeded',
      output: { a: { path: '/ok/a' }, b: { path: '/ok/b' } },
      error: null,
    });
    expect(rings).toEqual(['p8_outbox']);
  });

  test('signals, cancels and retries its own runs, and nobody else’s', async () => {
    const steps = [{ id: 'go', signal: true }];
    const [signalled, cancelled] = [await start(steps), await start(steps)];
    expect((await wait(signalled, '100ms')).status).toBe('waiting');
    await login.query(`select p8.signal($1, 'go', '7'), p8.cancel($2)`, [signalled, cancelled]);
    expect([(await wait(signalled)).output, (await wait(cancelled)).status]).toEqual([7, 'cancelled']);

    const flaky = await start([{ id: 'call', rest: service.at('/flaky/1/login'), retry: { attempts: 1 } }]);
    expect((await wait(flaky)).status).toBe('failed');
    await login.query('select p8.retry($1)', [flaky]);
    expect((await wait(flaky)).status).toBe('succeeded');

    const { id } = await server.start(await workflowOf(server, steps));
    for (const call of [
      'call p8.wait($1)',
      'select p8.cancel($1)',
      'select p8.retry($1)',
      `select p8.signal($1, 'go')`,
    ]) {
      await expect(login.query(call, [id])).rejects.toMatchObject({ code: 'P8404' });
    }
  });

  test('is told when its input lacks a required key, or its transaction is not READ COMMITTED', async () => {
    const name = await workflowOf(server, [{ id: 'go', signal: true }], {
      input: { type: 'object', required: ['question'] },
    });
    await expect(login.query('select p8.start_workflow($1)', [name])).rejects.toThrow('lacks question');
    const id = await start([{ id: 'go', signal: true }]);
    await login.query('begin isolation level repeatable read');
    await expect(login.query('select p8.cancel($1)', [id])).rejects.toThrow('READ COMMITTED');
    await login.query('rollback');
  });

  test('that holds one run locked keeps no other result from being recorded', async () => {
    const [locked, free] = [
      await start([
        { id: 'a', rest: service.at('/held/locked') },
        { id: 'go', signal: true },
      ]),
      await start([{ id: 'a', rest: service.at('/held/free') }]),
    ];
    await Promise.all([service.called('/held/locked'), service.called('/held/free')]);
    await login.query('begin');
    await login.query(`select p8.signal($1, 'go')`, [locked]);
    await service.release('/held/locked');
    await eventually(async () =>
      expect(
        await server.admin(
          `select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`,
        ),
      ).toHaveLength(1),
    );
    await service.release('/held/free');
    expect((await alice.finished(free)).status).toBe('succeeded');
    await login.query('commit');
    expect((await alice.finished(locked)).status).toBe('succeeded');
  });

  test('cannot be a superuser', async () => {
    await expect(server.admin(`select p8.link_login(current_user::regrole, 'acme', 'alice')`)).rejects.toThrow(
      'plain login',
    );
  });
});
