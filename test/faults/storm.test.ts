// The seed fixes the mix of runs and the order of the faults. Where each fault lands is up to the machine.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { startCluster } from './support/cluster.ts';
import { startStack } from './support/stack.ts';
import { storm } from './support/storm.ts';

const binaries = process.env.TEST_POSTGRES_BIN;
const seed = Number(process.env.SEED ?? 1);
const runs = Number(process.env.FAULT_RUNS ?? 200);

if (!binaries) {
  const message =
    'The fault test needs TEST_POSTGRES_BIN, the folder of initdb and pg_ctl of Postgres 18 with pgvector.';
  if (process.env.FAULT_RUNS) throw new Error(message);
  process.stderr.write(`${message} It is left out.\n`);
}

const FAULTS = [
  'runners killed',
  'runners frozen',
  'fast restarts',
  'immediate restarts',
  'messages dropped',
  'messages duplicated',
  'messages delayed',
  'dead letters',
  'requests retried',
  'late results from runners',
  'late results from workers',
];

describe.runIf(binaries)(`${runs} mixed runs under faults (seed ${seed})`, () => {
  let cluster;
  let stack;
  let seen;
  let steps;
  let writes;
  let callsByPath;

  beforeAll(async () => {
    vi.spyOn(console, 'error').mockImplementation(() => {});
    cluster = await startCluster(binaries);
    stack = await startStack(cluster.url, { leaseSeconds: 2 });
    const began = Date.now();
    seen = await storm(stack, cluster, { seed, runs });
    const seconds = Math.round((Date.now() - began) / 1000);

    // A step's path is also that of its call, and of the row that it writes.
    steps = await stack.admin(
      `select run.root_id, step.kind, result.status, result.attempts, result.result,
         concat_ws('/', '', run.id, step.name, nullif(result.item, -1)) as path
       from p8_core.step_results result
       join p8_core.runs run on run.id = result.run_id
       join p8_core.workflow_steps step on step.version_id = run.version_id and step.step_no = result.step_no`,
    );
    writes = (await stack.admin('select run, label from entities.effect')).map(({ run, label }) => `/${run}/${label}`);
    callsByPath = Map.groupBy(seen.calls, ({ path }) => path);
    const totals = { steps: steps.length, writes: writes.length, keys: callsByPath.size, calls: seen.calls.length };
    process.stdout.write(`${JSON.stringify({ seed, runs, seconds, ...totals, ...seen.counts }, null, 2)}\n`);
  }, runs * 3000);

  afterAll(async () => {
    await stack?.close();
    await cluster?.close();
  });

  const succeeded = (...kinds) => steps.filter(({ kind, status }) => kinds.includes(kind) && status === 'succeeded');

  test('every kind of fault happened, and some calls had to be repeated', () => {
    expect(FAULTS.filter((fault) => !seen.counts[fault])).toEqual([]);
    expect(readFileSync(cluster.log, 'utf8')).toContain('automatic recovery in progress');
    expect([...callsByPath.values()].some((calls) => calls.filter(({ reply }) => reply).length > 1)).toBe(true);
  });

  test('each start made one run, which ended as it should', async () => {
    const roots = await stack.admin('select id, status, compensation, error from p8_core.runs where id = root_id');
    expect(roots).toHaveLength(runs);
    const byId = new Map(roots.map((root) => [root.id, root]));
    for (const { kind, ids, status = 'succeeded' } of seen.played) {
      // A start may only enqueue, and a saga that is cancelled before its first write has nothing to undo.
      const compensation = status !== 'succeeded' && writes.includes(`/${ids[0]}/book`) ? 'done' : 'none';
      for (const id of ids)
        expect(byId.get(id), `${kind}: ${byId.get(id)?.error}`).toMatchObject({ id: ids[0], status, compensation });
    }
    expect(await stack.admin(`select id from p8_core.runs where 'running' in (status, compensation)`)).toEqual([]);
    expect(await stack.admin('select * from p8_core.open_steps')).toEqual([]);
  });

  test('each run had the effects that its workflow asks for', () => {
    const written = new Set(writes);
    const byRoot = Map.groupBy(steps, ({ root_id }) => root_id);
    for (const { kind, ids, writes, calls } of seen.played.filter(({ act }) => act !== 'cancel')) {
      const among = (paths) => byRoot.get(ids[0]).filter(({ path }) => paths.has(path)).length;
      expect({ kind, writes: among(written), calls: among(callsByPath) }).toEqual({ kind, writes, calls });
    }
  });

  test('each sql effect happened exactly once, and only for a step that succeeded', () => {
    const wanted = new Set(succeeded('sql').map(({ path }) => path));
    // Each write uses its step up, so a second one is left over.
    expect(writes.filter((path) => !wanted.delete(path))).toEqual([]);
    expect([...wanted]).toEqual([]);
  });

  test('each outbound effect happened at least once, under one key of its own', () => {
    expect(succeeded('rest', 'agent').filter(({ path }) => !callsByPath.has(path))).toEqual([]);
    expect([...callsByPath.values()].filter((calls) => calls.some(({ key }) => !key || key !== calls[0].key))).toEqual(
      [],
    );
    expect(new Set(seen.calls.map(({ key }) => key)).size).toBe(callsByPath.size);
  });

  test('each effect of a saga that failed or was cancelled was undone', () => {
    const happened = new Set([...writes, ...callsByPath.keys()]);
    const effects = [...happened].filter((path) => /\/(book|charge|pack)$/.test(path));
    expect(effects.length).toBeGreaterThan(0);
    expect(effects.filter((path) => !happened.has(path.replace(/\w+$/, 'undo_$&')))).toEqual([]);
  });

  test('no stale result was accepted: each step holds the reply to its last attempt', () => {
    expect(succeeded('rest', 'work').filter(({ result, attempts }) => result.attempt !== attempts)).toEqual([]);
    const replyTo = ({ path, attempts }) => callsByPath.get(path).find(({ attempt }) => attempt === attempts)?.reply;
    expect(succeeded('rest').filter((step) => step.result.reply !== replyTo(step))).toEqual([]);
  });

  test("each agent's turn was recorded once, and answers with a reply that its tool gave", async () => {
    const turns = await stack.admin(
      `select string_agg(role, ' ' order by position) as roles from p8_core.messages group by session_id`,
    );
    expect(turns).toHaveLength(succeeded('agent').length);
    expect(turns.filter(({ roles }) => !/^user (assistant tool )+assistant$/.test(roles))).toEqual([]);
    const isUnfounded = ({ path, result }) => !callsByPath.get(path).some(({ reply }) => reply === result);
    expect(succeeded('agent').filter(isUnfounded)).toEqual([]);
  });

  test('no two transactions deadlocked', () => {
    expect(readFileSync(cluster.log, 'utf8').match(/deadlock detected[\s\S]{0,2000}/g)).toBeNull();
  });
});
