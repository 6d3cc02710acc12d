import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from './support/runs.ts';
import { startServer } from './support/server.ts';

const PATH = '/v1/definitions/schedule';
const NEW_YORK = 'America/New_York';
const gate = { id: 'gate', signal: true };
const stamp = { kind: 'workflow', name: 'stamp', steps: [{ id: 'who', sql: 'select p8.user_id() as id' }] };

let server, ann, bob, admin;
beforeAll(async () => {
  server = await startServer();
  [ann, bob] = [await server.user('acme', 'ann'), await server.user('acme', 'bob')];
  admin = await server.user('acme', 'ada', ['admin']);
  await server.apply([
    { ...stamp, output: { at: '{{run.$scheduled_at}}', by: '{{steps.who.result.0.id}}', input: '{{run.n ?? 0}}' } },
    { kind: 'workflow', name: 'slow', steps: [gate] },
    { kind: 'workflow', name: 'payroll', roles: ['admin'], steps: [gate] },
    {
      kind: 'workflow',
      name: 'typed',
      input: { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] },
      steps: [gate],
    },
  ]);
});
afterEach(() => server.admin('delete from p8_core.schedules'));
afterAll(() => server.close());

/** A clock that stands still, so that a slow machine crosses no due time. */
const setClock = (time) =>
  server.admin(
    `create or replace function p8_core.now() returns timestamptz language sql volatile return '${time}'::timestamptz`,
  );

/** Several ticks at once, beside the server's own, until nothing is left to do. */
async function tickAt(time) {
  if (time) await setClock(time);
  await eventually(async () => {
    await Promise.all([1, 2, 3].map(() => server.engine.tick()));
    const [{ due }] = await server.admin(
      `select count(*)::text as due from p8_core.schedule_cursors c join p8_core.schedules s on s.id = schedule_id
       where due_from <= p8_core.now() and (catch_up <> 'all' or overlap = 'allow' or p8_core.live_since(last_run_id) is null)`,
    );
    expect(due).toBe('0');
  });
}

const schedule = (rest = {}) => ({ kind: 'schedule', name: 'job', workflow: 'stamp', cron: '* * * * *', ...rest });
const applyAt = (time, documents, client = ann) => setClock(time).then(() => client.apply(documents));
const firings = async (client = ann, name = 'job') =>
  (await client.get(`${PATH}/${name}/firings?limit=1000`)).body.items.reverse();
const history = async () =>
  (await firings()).map((one) => `${new Date(one.scheduled_at).toISOString().slice(11, 16)} ${one.outcome}`);
const release = async ({ run }) => {
  await ann.post(`/v1/runs/${run}/signals/gate`, {});
  await ann.finished(run);
};

describe('applying', () => {
  test("a schedule is its user's own, and has versions", async () => {
    const item = (version, changed) => [{ kind: 'schedule', name: 'job', version, changed }];
    expect((await applyAt('2030-01-01T00:00:10Z', schedule())).items).toEqual(item(1, true));
    expect((await ann.apply(schedule())).items).toEqual(item(1, false));
    expect((await bob.get(`${PATH}/job`)).status).toBe(404);
    expect((await bob.apply(schedule())).items).toEqual(item(1, true));
    const nightly = schedule({ cron: '0 2 * * *', timezone: 'Asia/Kolkata' });
    expect((await ann.apply(nightly)).items).toEqual(item(2, true));

    expect((await ann.get(`${PATH}/job`)).body).toMatchObject({
      document: nightly,
      next_due_at: '2030-01-01T20:30:00.000Z',
    });
    expect((await ann.get(`${PATH}/job?version=1`)).body.document).toEqual(schedule());
    expect((await ann.get(PATH)).body.items).toEqual([{ kind: 'schedule', name: 'job', version: 2 }]);
    expect((await server.get(PATH)).body.items).toEqual([]);
    expect((await admin.get(PATH)).body.items.map(({ owner }) => owner).sort()).toEqual([ann.id, bob.id].sort());
    for (const stranger of [bob, server]) {
      expect((await stranger.get(`${PATH}/job/firings?owner=${ann.id}`)).status).toBe(404);
      expect((await stranger.delete(`${PATH}/job?owner=${ann.id}`)).status).toBe(404);
    }
    expect((await admin.delete(`${PATH}/job?owner=${ann.id}`)).status).toBe(204);
    expect((await bob.delete(`${PATH}/job`)).status).toBe(204);
    expect((await admin.get(PATH)).body.items).toEqual([]);
  });

  test.each([
    ['cron: "61 * * * *"', 'cron', 'minute: 61'],
    ['cron: "* * * *"', 'cron', 'write minute, hour'],
    ['cron: "2031-01-01T00:00:00"', 'cron', 'write minute, hour'],
    ['cron: "0 0 30 2 *"', 'cron', 'never comes'],
    ['timezone: Europe/Dubln', 'timezone', 'Europe/Dublin'],
    ['timezone: EST', 'timezone', 'IANA'],
    ['catch_up: al', 'catch_up', 'one of latest, all, none'],
    ['input: {n: many}', 'input.n', 'must be integer'],
    ['input: {}', 'input.n', 'is required'],
    ['workflow: typd', 'workflow', 'typed'],
  ])('%s is refused with its line', async (line, field, message) => {
    const sound = ['workflow: typed', 'cron: "@daily"', 'input: {n: 1}'].filter(
      (other) => other.split(':')[0] !== line.split(':')[0],
    );
    const { status, body } = await ann.post(
      '/v1/definitions',
      ['kind: schedule', 'name: job', line, ...sound].join('\n'),
    );
    expect([status, body.issues]).toEqual([400, [{ line: 3, field, message: expect.stringContaining(message) }]]);
  });

  test('a member applies nothing else, and learns nothing of a hidden workflow', async () => {
    const viewer = await server.user('acme', 'vic', ['viewer']);
    expect((await viewer.post('/v1/definitions', schedule())).status).toBe(403);
    expect((await ann.post('/v1/definitions', [schedule(), stamp])).status).toBe(403);
    expect((await admin.post('/v1/definitions', [schedule({ name: 'a' }), schedule({ tenants: 'all' })])).status).toBe(
      403,
    );
    for (const workflow of ['payroll', 'payrol']) {
      const { issues } = (await ann.post('/v1/definitions', schedule({ workflow }))).body;
      expect(issues).toHaveLength(1);
      expect(issues[0].message.replace(`there is no workflow "${workflow}"`, '')).not.toMatch(/payrol/);
    }
    await ann.post('/v1/definitions?dry_run=true', schedule());
    const many = Array.from({ length: 201 }, (_, n) => schedule({ name: `job${n}` }));
    expect((await ann.post('/v1/definitions', many)).status).toBe(413);
    expect((await admin.get(PATH)).body.items).toEqual([]);
  });

  test('it is applied with its workflow or not at all, and then keeps that from being deleted', async () => {
    const fresh = { kind: 'workflow', name: 'fresh', input: { type: 'object', required: ['n'] }, steps: [gate] };
    expect((await server.post('/v1/definitions', [schedule({ workflow: 'fresh' }), fresh])).status).toBe(400);
    expect((await server.get('/v1/definitions/workflow/fresh')).status).toBe(404);
    await server.apply([schedule({ workflow: 'fresh', input: { n: 1 } }), fresh]);
    await ann.apply(schedule({ name: 'private', workflow: 'fresh', input: { n: 1 } }));

    const { status, body } = await server.delete('/v1/definitions/workflow/fresh');
    expect([status, body.detail]).toEqual([
      409,
      expect.stringContaining(`schedule "job" and 1 of other users' schedules;`),
    ]);
    expect((await server.delete('/v1/definitions/workflow/fresh?drop_schedules=true')).status).toBe(204);
    expect((await ann.get(PATH)).body.items).toEqual([]);
  });
});

describe('firing', () => {
  test('ticks at once make one run for each due time, as the owner', async () => {
    await applyAt(
      '2030-01-01T00:00:10Z',
      `${JSON.stringify(schedule({ overlap: 'allow' })).slice(0, -1)},"input":{"n":9007199254740993}}`,
    );
    for (const minute of [0, 1, 2, 3]) await tickAt(`2030-01-01T00:0${minute}:20Z`);
    expect(await history()).toEqual(['00:01 started', '00:02 started', '00:03 started']);

    const { firings, next_due_at } = (await ann.get(`${PATH}/job`)).body;
    const { output } = await ann.finished(firings[0].run);
    expect([new Date(output.at).toISOString(), output.by, next_due_at]).toEqual([
      '2030-01-01T00:03:00.000Z',
      ann.id,
      '2030-01-01T00:04:00.000Z',
    ]);
    expect((await ann.get(`/v1/runs/${firings[0].run}`)).text).toContain('"input":9007199254740993');
  });

  test.each([
    ['latest', '*/20 * * * *', ['00:20 missed', '01:00 started']],
    ['all', '*/20 * * * *', ['00:20 started', '00:40 started', '01:00 started']],
    ['none', '*/20 * * * *', ['00:20 missed']],
    ['none', '*/5 * * * *', ['00:05 missed', '01:05 started']],
  ])('after an hour with no tick, catch_up: %s on %s', async (catch_up, cron, expected) => {
    await applyAt('2030-01-01T00:00:10Z', schedule({ cron, catch_up, overlap: 'allow' }));
    await tickAt('2030-01-01T01:05:30Z');
    expect(await history()).toEqual(expected);
  });

  test('catch_up: all makes up for the latest 100, however long the gap', async () => {
    await applyAt('2030-01-01T00:00:10Z', schedule({ workflow: 'slow', catch_up: 'all', overlap: 'allow' }));
    await tickAt('2030-01-20T02:00:30Z');
    const all = await history();
    expect([all.length, all[0], all[1], all.at(-1)]).toEqual([101, '00:01 missed', '00:21 started', '02:00 started']);
  });

  test.each([
    [{}, 'skipped'],
    [{ catch_up: 'all' }, 'skipped'],
    [{ overlap: 'allow' }, 'started'],
  ])('a 90 s job every minute, with %j', async (policy, second) => {
    await applyAt('2030-01-01T00:00:10Z', schedule({ workflow: 'slow', ...policy }));
    await tickAt('2030-01-01T00:01:00Z');
    await tickAt('2030-01-01T00:02:00Z');
    await eventually(async () => expect(await history()).toHaveLength(2));
    await release((await firings())[0]);
    await tickAt('2030-01-01T00:03:00Z');
    expect(await history()).toEqual(['00:01 started', `00:02 ${second}`, '00:03 started']);
  });

  test('missed runs that may not overlap go one after another', async () => {
    await applyAt('2030-01-01T00:00:10Z', schedule({ workflow: 'slow', catch_up: 'all' }));
    const expected = ['00:01 started', '00:02 started', '00:03 started'];
    for (const count of [1, 2, 3]) {
      await tickAt('2030-01-01T00:03:30Z');
      expect(await history()).toEqual(expected.slice(0, count));
      await release((await firings()).at(-1));
    }
  });

  test('one that cannot start says why, and stops no other', async () => {
    const changing = { kind: 'workflow', name: 'changing', steps: [gate] };
    const demoted = await server.user('acme', 'dee', ['admin']);
    await server.apply(changing);
    await applyAt('2030-01-01T00:00:10Z', [
      schedule(),
      schedule({ name: 'unfit', workflow: 'changing', input: { n: 1 } }),
      schedule({ name: 'lost' }),
    ]);
    await demoted.apply(schedule({ workflow: 'payroll' }));
    await server.apply({ ...changing, input: { type: 'object', properties: { n: { type: 'string' } } } });
    await server.admin(`update p8_core.users set roles = '{member}' where id = $1`, [demoted.id]);
    await server.admin(`update p8_core.schedules set timezone = 'Mars/Olympus' where name = 'lost'`);
    await tickAt('2030-01-01T00:01:00Z');

    const failed = (reason) => [{ outcome: 'failed', run: null, reason: expect.stringContaining(reason) }];
    expect(await firings(ann, 'unfit')).toMatchObject(failed('n: must be string'));
    expect((await ann.get(`${PATH}/lost`)).body.firings).toMatchObject(failed('Mars/Olympus'));
    expect(await firings(demoted)).toMatchObject(failed('there is no workflow named "payroll"'));
    expect(await history()).toEqual(['00:01 started']);
  });
});

describe('when the clocks change', () => {
  test.each([
    ['30 2 * * *', '2030-03-09', ['07:30', '07:00', '06:30']],
    ['30 1 * * *', '2030-11-02', ['05:30', '05:30', '06:30']],
  ])('%s in New York runs once a day from %s', async (cron, day, times) => {
    await applyAt(`${day}T00:00:00Z`, schedule({ cron, timezone: NEW_YORK, overlap: 'allow' }));
    for (const days of [0, 1, 2]) {
      for (const hours of [5.6, 6.6, 7.1, 7.6])
        await tickAt(new Date(Date.parse(day) + (days * 24 + hours) * 3_600_000).toISOString());
    }
    expect(await history()).toEqual(times.map((time) => `${time} started`));
  });
});

describe('tenants: all', () => {
  test("runs in each tenant, later ones too, over all of that tenant's records", async () => {
    const count = { id: 'count', sql: 'select count(*)::int as notes from entities.note' };
    await applyAt(
      '2030-01-01T00:00:10Z',
      [
        { kind: 'agent', name: 'Note', description: 'Notes.', properties: { name: { type: 'string' } } },
        {
          kind: 'workflow',
          name: 'tally',
          roles: ['service'],
          steps: [count],
          output: '{{steps.count.result.0.notes}}',
        },
        schedule({ workflow: 'tally', cron: '0 2 * * *', tenants: 'all' }),
      ],
      server,
    );
    const later = await server.user('globex', 'gus', ['admin']);
    for (const user of [ann, bob, later]) await user.post('/v1/entities/Note/records', [{ name: 'one' }]);
    await server.admin(`insert into p8_core.tenants (name) select 'tenant ' || n from generate_series(1, 70) n`);
    await tickAt('2030-01-01T02:00:30Z');

    const all = await firings(server);
    const runs = Object.fromEntries(all.map(({ tenant, run }) => [tenant, run]));
    expect([all.length, new Set(Object.values(runs)).size]).toEqual([73, 73]);
    expect([(await admin.finished(runs.acme)).output, (await later.finished(runs.globex)).output]).toEqual([2, 1]);
    for (const stranger of [ann, later, server]) expect((await stranger.get(`/v1/runs/${runs.acme}`)).status).toBe(404);
    const service = (await admin.get('/v1/users')).body.items.find(({ name }) => name === 'p8.service');
    for (const maker of [admin, server]) expect((await maker.post('/v1/keys', { user: service.id })).status).toBe(403);
  });

  test('nobody can take the name of a service user that is yet to be made', async () => {
    expect((await server.post('/v1/users', { tenant: 'initech', name: 'p8.service', roles: ['member'] })).status).toBe(
      400,
    );
  });

  test('is refused for a workflow that service users may not use', async () => {
    const { issues } = (await server.post('/v1/definitions', schedule({ workflow: 'payroll', tenants: 'all' }))).body;
    expect(issues).toMatchObject([{ field: 'tenants', message: expect.stringContaining('add service') }]);
  });
});
