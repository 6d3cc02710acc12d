import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { listenOnLoopback } from '../packages/cli/serving.ts';
import { cleanUp, freshData, p8, startDev } from './support/process.ts';

const SEED = 20_270_102;
const STRETCHES = 3;
const STEPS_IN_A_STRETCH = 150;

let settings;
let server;
let service;
const calls = [];
const gates = new Map();

/** A call to /NAME is held until the test opens that gate, so a run cannot end before its kill. */
function gate(name) {
  if (!gates.has(name)) {
    const made = {};
    made.opened = new Promise((resolve) => {
      made.open = resolve;
    });
    gates.set(name, made);
  }
  return gates.get(name);
}

const callsTo = (name) => calls.filter((call) => call.name === name);
const reached = (name) => vi.waitUntil(() => callsTo(name).length, { timeout: 60_000, interval: 5 });

async function killAndRestart() {
  await server.kill('SIGKILL');
  server = await startDev(settings);
}

function chain(name, actions) {
  const steps = actions.map((action, at) => ({ id: `s${at}`, needs: at ? [`s${at - 1}`] : [], ...action }));
  return { kind: 'workflow', name, steps };
}

const call = (name) => ({
  rest: { url: `${service.url}/${name}`, method: 'POST' },
  retry: { attempts: 10, backoff: '50ms' },
});
// The table has no key, so a step that ran twice would leave two rows. The count slows it, so that kills land in it.
const mark = (number) => ({
  sql: {
    write: true,
    statement: `insert into entities.mark (run, number) select {{run.$id}}, ${number} from (select count(*) from generate_series(1, 30000)) as delay`,
  },
});

async function marksOf(runId) {
  const { steps } = await server.run('marks', { run: runId });
  return steps[0].result.map(({ number }) => number);
}

beforeAll(async () => {
  service = await listenOnLoopback(0, async (request) => {
    const name = new URL(request.url).pathname.slice(1);
    calls.push({ name, key: request.headers.get('idempotency-key') });
    await gate(name).opened;
    return Response.json({ passed: name });
  });
  settings = { ...(await freshData()), P8_LEASE_SECONDS: '2' };
  server = await startDev(settings);
  await server.apply([
    {
      kind: 'agent',
      name: 'Mark',
      description: 'An effect.',
      properties: { run: { type: 'string' }, number: { type: 'integer' } },
    },
    chain('marks', [{ sql: 'select number from entities.mark where run = {{run.run}} order by number' }]),
  ]);
});

afterAll(async () => {
  await cleanUp();
  await service.close();
});

test('killed during a call, the run goes on: the call is repeated under one key, and no sql step is', async () => {
  await server.apply(chain('calling', [mark(1), call('held'), mark(2)]));
  const { id } = await server.start('calling');
  await reached('held');
  const { key } = server;

  await server.kill('SIGKILL');
  gate('held').open();
  server = await startDev(settings);

  const run = await server.finished(id);
  expect(server.key).toBe(key);
  expect(run.status).toBe('succeeded');
  expect(run.steps[1]).toMatchObject({ attempts: 2, result: { passed: 'held' } });
  expect(await marksOf(id)).toEqual([1, 2]);
  const [first, second] = callsTo('held');
  expect(first.key).toBeTruthy();
  expect(second.key).toBe(first.key);
});

test(`killed at random moments in a long chain of writes, each effect happens once (seed ${SEED})`, async () => {
  const numbers = Array.from({ length: STRETCHES * STEPS_IN_A_STRETCH }, (_, at) => at);
  const actions = numbers.flatMap((number) =>
    number % STEPS_IN_A_STRETCH ? [mark(number)] : [call(`gate${number / STEPS_IN_A_STRETCH}`), mark(number)],
  );
  await server.apply(chain('long', [...actions, call('last')]));
  const { id } = await server.start('long');

  const delays = await fc.sample(fc.noBias(fc.integer({ min: 50, max: 350 })), { seed: SEED, numRuns: STRETCHES });
  for (const [stretch, delay] of delays.entries()) {
    await reached(`gate${stretch}`);
    gate(`gate${stretch}`).open();
    await sleep(delay);
    await killAndRestart();
  }
  gate('last').open();

  expect((await server.finished(id)).status).toBe('succeeded');
  expect(await marksOf(id)).toEqual(numbers);
}, 300_000);

test('a second p8 dev on the folder is refused, and the first goes on serving', async () => {
  const second = await p8(['dev', '--port', '0'], { env: settings });
  expect(second.code).toBe(1);
  expect(second.stderr).toContain(`already in use by another p8 dev (${server.url})`);
  expect((await p8(['runs'], { env: { P8_DATA: settings.P8_DATA } })).code).toBe(0);
});

test('of several started at once on a folder that a kill left behind, one serves', async () => {
  await server.kill('SIGKILL');
  const outcomes = await Promise.allSettled([1, 2, 3].map(() => startDev(settings)));
  const refused = expect.objectContaining({ message: expect.stringContaining('already in use') });
  expect(outcomes.flatMap(({ reason }) => reason ?? [])).toEqual([refused, refused]);
  server = outcomes.find(({ value }) => value).value;
});

test('SIGTERM in mid-call stops the server cleanly, and the next one finishes the run', async () => {
  const file = join(settings.P8_DATA, 'server.json');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await server.apply(chain('stopped', [call('stopping'), mark(1)]));
  const { id } = await server.start('stopped');
  await reached('stopping');

  expect(await server.kill('SIGTERM')).toMatchObject({ code: 0, stderr: '' });
  expect(existsSync(file)).toBe(false);

  gate('stopping').open();
  server = await startDev(settings);
  expect((await server.finished(id)).status).toBe('succeeded');
  expect(await marksOf(id)).toEqual([1]);
});
