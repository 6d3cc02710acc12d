import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { connectAdmin } from '../packages/database/postgres.ts';
import { describeOnPostgres, onPostgres } from './support/database.ts';
import { effects, eventually, moveClock, startObedientService, stepOf, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

let server;
let service;
beforeAll(async () => {
  [server, service] = await Promise.all([startServer(), startObedientService()]);
  await server.apply(effects.definition);
});
afterAll(() => Promise.all([server.close(), service.close()]));

const run = async (steps, input?, rest?) => server.run(await workflowOf(server, steps, rest), input);
const start = async (steps, input?) => server.start(await workflowOf(server, steps), input);
const quickly = { backoff: '10ms' };

describe('a lease', () => {
  const claimAndDie = async (name) => {
    const allowance = { claims: 1, seconds: 600, lease_seconds: 0.2 };
    const operator = server.engine.database.as((await server.get('/v1/me')).body.id);
    const { id, progress } = await operator.call('start_run', { kind: 'workflow', name, input: {}, allowance });
    return { id, lease: progress.claims[0].attempts[0].lease };
  };

  test('of a dead runner is reaped, and its late result is refused', async () => {
    const { id, lease } = await claimAndDie(
      await workflowOf(server, [{ id: 'call', rest: service.at('/held/reaped') }]),
    );
    await service.called('/held/reaped');
    const reports = [{ lease, root_id: id, status: 'succeeded', result: 'stale' }];
    await server.engine.database.call('record', { reports, allowance: {}, wait: true });
    await service.release('/held/reaped');
    expect((await server.finished(id)).steps).toMatchObject([{ attempts: 2, result: { path: '/held/reaped' } }]);
  });

  test('that expires on the last attempt fails its step with the reason', async () => {
    const { id } = await claimAndDie(
      await workflowOf(server, [{ id: 'call', rest: service.at('/ok'), retry: { attempts: 1 } }]),
    );
    expect((await server.finished(id)).error).toBe(
      'step call: its lease expired on attempt 1: the runner died or lost touch',
    );
  });

  test('is renewed while its call goes on', async () => {
    const { id } = await start([{ id: 'call', rest: service.at('/held/long') }]);
    await service.called('/held/long');
    const leaseEnd = async () =>
      (await server.admin('select due_at from p8_core.open_steps where run_id = $1', [id]))[0].due_at;
    const first = await leaseEnd();
    await moveClock(server, 10);
    await eventually(async () => expect(await leaseEnd()).not.toBe(first));
    await moveClock(server, 0);
    await service.release('/held/long');
    expect((await server.finished(id)).steps[0].attempts).toBe(1);
  });
});

describe('a statement that overruns', () => {
  let impatient;
  beforeAll(async () => {
    impatient = await startServer({ env: { P8_STATEMENT_TIMEOUT: '2' } });
    await impatient.apply(effects.definition);
  });
  afterAll(() => impatient.close());

  test('fails its own step, and the steps before it happen once', async () => {
    const forever = 'with recursive t (n) as (select 1 union all select n from t) select count(*) from t';
    const result = await impatient.run(
      await workflowOf(impatient, [
        { id: 'first', sql: effects.write('first') },
        { id: 'stuck', needs: ['first'], sql: forever, retry: { attempts: 2, ...quickly } },
      ]),
    );
    expect(stepOf(result, 'stuck')).toMatchObject({
      status: 'failed',
      attempts: onPostgres ? 2 : 1,
      error: expect.stringMatching(/ran longer than the limit of 2 ?s/),
    });
    expect(await effects.of(impatient, result.id)).toEqual(['first']);
  });

  describeOnPostgres('on a server', () => {
    test('holds up no other run or request, however often it is started or delivered', async () => {
      const lock = await connectAdmin(server.databaseUrl);
      const name = await workflowOf(server, [{ id: 'slow', sql: effects.write('slow') }]);
      await lock.script('begin; lock table entities.effect');
      const starts = Array.from({ length: 6 }, () => server.start(name));
      const blocked = `select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
      await eventually(async () => expect(await server.admin(blocked)).toHaveLength(6));
      const { id } = await server.start(name);
      const deliveries = Array.from({ length: 20 }, (_, n) =>
        sleep(n * 10).then(() => server.engine.deliver({ root_id: id })),
      );
      await sleep(300);

      expect(
        (
          await run([
            { id: 'nap', timer: '10ms' },
            { id: 'a', needs: ['nap'], sql: 'select 1' },
          ])
        ).status,
      ).toBe('succeeded');
      expect(await server.admin(blocked)).toHaveLength(7);
      await lock.close();
      await Promise.all([...starts, ...deliveries]);
    });

    test('goes again alone, using no attempt, when the steps before it took its time', async () => {
      const result = await impatient.run(
        await workflowOf(impatient, [
          { id: 'first', sql: 'select pg_sleep(0.9)' },
          { id: 'second', needs: ['first'], sql: 'select pg_sleep(1.2)', retry: { attempts: 1 } },
        ]),
      );
      expect(result.steps).toMatchObject([{ status: 'succeeded' }, { status: 'succeeded', attempts: 1 }]);
    });
  });
});
