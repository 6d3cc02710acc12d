import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { connectAdmin } from '../packages/database/postgres.ts';
import { describeOnPostgres } from './support/database.ts';
import { effects, eventually, moveClock, untilStep, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

const DAY = 86_400;
const gate = { id: 'gate', signal: true };

let server, quick;
beforeAll(async () => {
  server = await startServer({ env: { P8_RETENTION_DAYS: '7' } });
  await server.apply(effects.definition);
  quick = await workflowOf(server, [{ id: 'one', sql: effects.write('kept') }]);
});
beforeEach(() => moveClock(server, 0));
afterAll(() => server.close());

const count = async (rows) => Number((await server.admin(`select count(*) as n from p8_core.${rows}`))[0].n);
const statusOf = async ({ id }) => (await server.get(`/v1/runs/${id}`)).status;
const childOf = async ({ id }) => (await server.get(`/v1/runs?parent=${id}`)).body.items[0];

/** Moves the clock, and waits for a whole sweep at that time. */
async function sweepAfter(days) {
  await moveClock(server, days * DAY);
  await eventually(async () => {
    await server.engine.tick();
    expect(
      await count(
        `retention where after_id is null and swept_at between p8_core.now() - interval '1h' and p8_core.now()`,
      ),
    ).toBe(1);
  });
}

test('a finished run goes with all of its rows once it is old enough, and its records and conversations stay', async () => {
  const each = { id: 'each', matrix: { rows: 'select generate_series(1, 3) as n', template: { workflow: quick } } };
  const { id } = await server.start(await workflowOf(server, [gate, each]));
  await server.post(`/v1/runs/${id}/signals/gate`, {});
  const child = await childOf(await server.finished(id));
  await server.admin(
    `with session as (
       insert into p8_core.sessions (tenant_id, owner_id, created_at, name)
       select tenant_id, owner_id, now(), 'chat' from p8_core.runs where id = $1 returning *
     )
     insert into p8_core.turns select id, tenant_id, owner_id, $1, 0, -1, 0, '', 'Agent', 'answered', '"yes"' from session`,
    [id],
  );
  const left = () =>
    Promise.all(['runs', 'step_results', 'matrix_items', 'signals', 'pruned_runs', 'turns'].map(count));

  await sweepAfter(6.9);
  expect(await left()).toEqual([4, 8, 3, 1, 0, 1]);
  await sweepAfter(7.1);
  expect(await left()).toEqual([0, 0, 0, 0, 0, 1]);
  expect(await effects.of(server, child.id)).toEqual(['kept']);
});

test('live runs, their finished children and runs that are undoing are spared, and age from their end', async () => {
  const live = await server.start(
    await workflowOf(server, [
      { id: 'child', workflow: quick },
      { ...gate, needs: ['child'] },
    ]),
  );
  const undoing = await server.start(
    await workflowOf(server, [
      { id: 'do', sql: 'select 1', compensate_with: 'gate' },
      { id: 'stop', needs: ['do'], fail: 'no' },
      gate,
    ]),
  );
  for (const { id } of [live, undoing]) await untilStep(server, id, 'gate', 'waiting');
  const runs = [live, await childOf(live), undoing];

  await sweepAfter(8);
  expect(await Promise.all(runs.map(statusOf))).toEqual([200, 200, 200]);
  await server.post(`/v1/runs/${live.id}/signals/gate`, {});
  await server.finished(live.id);
  await sweepAfter(14);
  expect(await Promise.all(runs.map(statusOf))).toEqual([200, 200, 200]);
  await sweepAfter(16);
  expect(await Promise.all(runs.map(statusOf))).toEqual([404, 404, 200]);
});

test('a sweep gets past pages of live runs, and deletes a large run a thousand rows at a time', async () => {
  const waiting = await workflowOf(server, [gate]);
  await server.admin(
    `select p8_core.start(p8_core.new_run(p8_core.runnable_version('workflow', $1), '{}'), p8_core.allowance())
    from p8_core.act_as((select id from p8_core.users where name = 'operator')), generate_series(1, 600)`,
    [waiting],
  );
  const large = await server.run(quick);
  await server.admin(
    `insert into p8_core.step_results (run_id, tenant_id, owner_id, started_at, finished_at, step_no, item, attempts, uncertain, died, status)
     select id, tenant_id, owner_id, now(), now(), 0, item, 1, false, false, 'succeeded'
     from p8_core.runs, generate_series(0, 9999) item where id = $1`,
    [large.id],
  );
  await server.admin('create table public.batches (size bigint)');
  await server.admin(`create function public.note() returns trigger language plpgsql security definer
    as 'begin insert into public.batches select count(*) from gone; return null; end'`);
  await server.admin(
    'create trigger note after delete on p8_core.step_results referencing old table as gone execute function public.note()',
  );

  await sweepAfter(8);
  expect(await count(`step_results where run_id = '${large.id}'`)).toBe(0);
  expect(await count(`runs where workflow = '${waiting}'`)).toBe(600);
  expect(Number((await server.admin('select max(size) from public.batches'))[0].max)).toBe(1000);
});

test("a schedule's history is pruned too", async () => {
  await server.apply({ kind: 'schedule', name: 'job', workflow: quick, cron: '0 0 1 1 *' });
  const firings = async () => (await server.get('/v1/definitions/schedule/job')).body.firings;
  await sweepAfter(366);
  await eventually(async () => expect(await firings()).not.toEqual([]));
  await server.admin(`update p8_core.schedule_cursors set due_from = due_from + interval '1 year'`);
  await sweepAfter(372);
  expect(await firings()).not.toEqual([]);
  await sweepAfter(374);
  expect(await firings()).toEqual([]);
});

test('a setting that is no number of days is refused', async () => {
  await expect(startServer({ env: { P8_RETENTION_DAYS: '30d' } })).rejects.toThrow('P8_RETENTION_DAYS');
});

describeOnPostgres('beside a retry', () => {
  test('a run that is being retried is spared', async () => {
    const run = await server.run(await workflowOf(server, [{ id: 'stop', sql: 'select 1 / 0' }]));
    const retrying = await connectAdmin(server.databaseUrl);
    await retrying.script(
      `begin; select p8_core.retry_run(id) from p8_core.runs, p8_core.act_as(owner_id) where id = '${run.id}'`,
    );
    await sweepAfter(8);
    await retrying.script('commit').finally(() => retrying.close());
    await sweepAfter(9);
    expect(await statusOf(run)).toBe(200);
  });
});
