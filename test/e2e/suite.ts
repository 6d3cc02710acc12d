// What a working deployment does, seen from outside. docs/testing-a-deploy.md says what a target holds.
import { randomBytes, randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import pg from 'pg';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { clientFor } from '../support/server.ts';
import { urlWith } from '../support/urls.ts';

/** Tenants cannot be deleted, so every run of the suite uses this one, as a new user. */
const TENANT = 'p8-e2e';
/** Long enough for two ticks. */
const PATIENCE = { timeout: 150_000, interval: 500 };
/** The timer can only end through the queue and a runner. */
const DOUBLING = {
  steps: [
    { id: 'pause', timer: '1s' },
    { id: 'double', needs: ['pause'], sql: 'select 2 * {{run.n}}::int as n' },
  ],
  output: { n: '{{steps.double.result.0.n}}' },
};
const DOUBLED = { status: 'succeeded', output: { n: 42 } };

export function endToEnd(getTarget) {
  const prefix = `e2e_${randomBytes(4).toString('hex')}`;
  /** The paths that undo what the suite made, with who deletes each. */
  const made = [];
  let target;
  let operator;
  let user;
  let doubling;

  async function define(kind, label, rest, author = operator) {
    const name = `${prefix}_${label}`;
    await author.apply({ kind, name, ...rest });
    made.push([author, `/v1/definitions/${kind}/${name}`]);
    return name;
  }

  const read = async (path) => (await user.get(path)).body;
  const expectRun = (id, expected) => expect.poll(() => read(`/v1/runs/${id}`), PATIENCE).toMatchObject(expected);

  /** Expects something of a list that only a tick can change. */
  const afterTicks = (path) =>
    expect.poll(async () => {
      await target.tick?.();
      return (await read(path)).items;
    }, PATIENCE);

  beforeAll(async () => {
    target = getTarget();
    operator = clientFor(target);
    user = await operator.user(TENANT, prefix, ['member', 'worker']);
    for (const { id } of (await read('/v1/keys')).items) made.push([user, `/v1/keys/${id}`]);
    doubling = await define('workflow', 'doubling', DOUBLING);
  });

  afterAll(async () => {
    if (!user) return;
    for (const { id } of (await read('/v1/runs')).items) await user.post(`/v1/runs/${id}/cancel`);
    for (const { id } of (await read('/v1/sessions')).items) made.push([user, `/v1/sessions/${id}`]);
    const left = [];
    for (const [client, path] of made.toReversed()) {
      const { status, text } = await client.delete(path);
      if (status >= 300) left.push(`${path}: ${text}`);
    }
    expect(left).toEqual([]);
  });

  test('a wrong key is refused', async () => {
    expect(await clientFor({ url: target.url, key: 'wrong' }).get('/v1/runs')).toMatchObject({ status: 401 });
  });

  test('a workflow goes through the queue', async () => {
    await expectRun((await user.start(doubling, { n: 21 })).id, DOUBLED);
  });

  test("a run's first events arrive while it still waits", async () => {
    const { id } = await user.start(await define('workflow', 'gate', { steps: [{ id: 'go', signal: true }] }));
    const headers = { authorization: `Bearer ${user.key}` };
    const { body } = await fetch(`${user.url}/v1/runs/${id}/events`, { headers });
    let events = '';
    for await (const text of body.pipeThrough(new TextDecoderStream())) {
      if (!events) await user.post(`/v1/runs/${id}/signals/go`, {});
      events += text;
    }
    expect(events).toMatch(/RUN_STARTED.*RUN_FINISHED/s);
    await expectRun(id, { status: 'succeeded' });
  });

  test('a turn streams to the stock AG-UI client', async ({ skip }) => {
    skip(!target.model, 'set P8_E2E_MODEL to the name of a chat model that the deployment has');
    const name = await define('agent', 'greeter', {
      description: 'Greet the user.',
      model: target.model,
      discover: false,
    });
    const headers = { authorization: `Bearer ${user.key}` };
    const agent = new HttpAgent({ url: `${user.url}/v1/agents/${name}/ag-ui`, headers });
    agent.addMessage({ id: randomUUID(), role: 'user', content: 'Hello' });
    const events = [];
    await agent.runAgent({}, { onEvent: ({ event }) => void events.push(event) });

    const deltas = events.filter(({ type }) => type === 'TEXT_MESSAGE_CONTENT').map(({ delta }) => delta);
    const finished = { type: 'RUN_FINISHED', result: expect.stringMatching(/\S/) };
    expect(events.at(-1), events.at(-1).message).toMatchObject(finished);
    expect(deltas.join('')).toContain(events.at(-1).result);
  });

  test('a run is started by plain SQL', async ({ skip, onTestFinished }) => {
    skip(!target.databaseUrl, 'set P8_E2E_DATABASE_URL to a login that may make and link logins');
    async function connect(url) {
      const client = new pg.Client(url);
      await client.connect();
      onTestFinished(() => client.end());
      return client;
    }
    const admin = await connect(target.databaseUrl);
    const password = randomUUID();
    await admin.query(`create role ${prefix} login password '${password}'`);
    onTestFinished(() => admin.query(`drop role ${prefix}`));
    await admin.query('select p8.link_login($1, $2, $3)', [prefix, TENANT, prefix]);

    const client = await connect(urlWith(target.databaseUrl, { user: prefix, password }));
    const { rows } = await client.query('select p8.start_workflow($1, $2) as id', [doubling, { n: 21 }]);
    if (!target.ringsRelay) await target.tick?.();
    await expectRun(rows[0].id, DOUBLED);
  });

  test('a step whose worker dies is listed as a dead letter', async () => {
    const steps = [{ id: 'job', work: true, queue: prefix, timeout: '1s', retry: { attempts: 1 } }];
    const { id } = await user.start(await define('workflow', 'doomed', { steps }));
    expect((await user.post('/v1/leases', { queue: prefix })).body.items).toHaveLength(1);
    await afterTicks('/v1/dead-letters').toMatchObject([{ run: id, step: 'job', attempts: 1 }]);
    await expectRun(id, { status: 'failed' });
  });

  test('a run whose runners keep dying comes back through the dead-letter queue', async ({ skip }) => {
    skip(!target.killRunners || !target.reviveRunners, 'set P8_E2E_KILL_RUNNERS and P8_E2E_REVIVE_RUNNERS');
    await target.killRunners();
    const { id } = await user.start(doubling, { n: 21 }).finally(target.reviveRunners);
    await expectRun(id, DOUBLED);
  });

  test('a schedule starts a run', async () => {
    const name = await define('schedule', 'often', { workflow: doubling, cron: '* * * * * *', input: { n: 21 } }, user);
    const started = `/v1/definitions/schedule/${name}/firings?outcome=started`;
    await afterTicks(started).not.toEqual([]);
    await expectRun((await read(started)).items[0].run, DOUBLED);
  });
}
