import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { startScriptedModel } from '../../../examples/scripted-model.ts';
import { startService } from '../../support/http-service.ts';
import { eventually } from '../../support/runs.ts';
import { startBackground } from './background.ts';
import { chance, dealer } from './chance.ts';
import { clerkScript, definitions, scenarios } from './scenarios.ts';

const RUNS_BETWEEN_FAULTS = 12;
const MAX_RUNS_AT_ONCE = 100;
const FAULTS = ['kill', 'kill', 'kill', 'kill', 'freeze', 'freeze', 'fast', 'immediate'];

/** Resolves with the check's answer as soon as it is true, or when it is no longer worth waiting. */
async function within(seconds, check) {
  for (let waited = 0; waited < seconds * 1000 && !check(); waited += 10) await sleep(10);
  return check();
}

/** Takes this many runs through the faults, and resolves with what was seen from outside once they have ended. */
export async function storm(stack, cluster, { seed, runs }) {
  const counts = {};
  const count = (what, by = 1) => {
    counts[what] = (counts[what] ?? 0) + by;
  };

  /** Every call, with the reply that it was given, if any. */
  const calls = [];
  const serviceLuck = chance(seed, 'service');
  let onCall;
  const service = await startService(async (request) => {
    const { path, headers } = request;
    const call = { path, key: headers['idempotency-key'], attempt: Number(headers['x-attempt']) };
    calls.push(call);
    if (call.attempt && serviceLuck() < 0.02) return { status: 503 };
    call.reply = randomUUID();
    await sleep(serviceLuck() * 60);
    await onCall?.(call, stack.runners.behind(request));
    return { json: { reply: call.reply, attempt: call.attempt || null } };
  });
  const model = await startScriptedModel((request) => sleep(30, clerkScript(request)));
  await stack.apply(definitions(service.url, model.url));
  const owners = [await stack.user('acme', 'ann'), await stack.user('acme', 'bob')];
  const worker = await stack.user('acme', 'worker', ['worker']);

  /** Stops a runner in mid-call, and wakes it during the step's next attempt, when its result is hardest to tell apart. */
  async function freeze() {
    let stale;
    let frozen;
    let over = false;
    onCall = async (call, runner) => {
      if (!frozen && runner) {
        [stale, frozen] = [call, runner];
        runner.freeze(true);
        count('runners frozen');
      } else if (frozen?.frozen && call.key === stale.key) {
        frozen.freeze(false);
        if (await within(3, () => stack.runners.reported.has(stale.reply))) count('late results from runners');
        over = true;
      }
    };
    // The next attempt never comes if the run was cancelled.
    if (await within(3, () => frozen)) await within(10, () => over);
    onCall = undefined;
    frozen?.freeze(false);
  }

  async function inject(fault) {
    if (fault === 'freeze') return freeze();
    if (fault !== 'kill') return cluster.restart(fault).then(() => count(`${fault} restarts`));
    const seen = calls.length;
    await within(3, () => calls.length > seen);
    const busy = stack.runners.all().filter((runner) => runner.busy);
    if (await busy[seen % busy.length]?.kill()) count('runners killed');
  }

  /** As a careful client does, sends it again until the answer is not a server's error. */
  const post = (client, path, body, headers?) =>
    eventually(async () => {
      const reply = await client.post(path, body, headers);
      if (reply.status < 500) return reply;
      count('requests retried');
      throw new Error(reply.text);
    });

  const kinds = scenarios(service.url);
  const nextKind = dealer(Object.keys(kinds), chance(seed, 'kinds'));
  const pause = chance(seed, 'pauses');
  async function play(index, kind, delay) {
    const owner = owners[index % owners.length];
    const start = () => post(owner, `/v1/workflows/${kind}/runs`, {}, { 'idempotency-key': `run-${index}` });
    // Some starts are sent twice at once, as after a client's timeout.
    const ids = (await Promise.all(index % 5 ? [start()] : [start(), start()])).map(({ body }) => body.id);
    if (kinds[kind].act) await sleep(delay).then(() => post(owner, `/v1/runs/${ids[0]}/${kinds[kind].act}`, {}));
    return { kind, ids, ...kinds[kind] };
  }

  const unfinished = async () =>
    stack.admin(`select from p8_core.runs where id = root_id and 'running' in (status, compensation)`);
  const fewerUnfinishedThan = (limit) =>
    eventually(async () => {
      if ((await unfinished()).length >= limit)
        await sleep(200).then(() => Promise.reject(new Error('runs are stuck')));
    });

  const nextFault = dealer(FAULTS, chance(seed, 'faults'));
  const stopBackground = startBackground(stack, worker, { seed, count });
  const played = [];
  let fault;
  try {
    for (let index = 0; index < runs; index++) {
      if (index % RUNS_BETWEEN_FAULTS === 0) {
        await fault;
        await fewerUnfinishedThan(MAX_RUNS_AT_ONCE);
        fault = sleep(pause() * 200, nextFault()).then(inject);
      }
      played.push(play(index, nextKind(), pause() * 600));
      await sleep(30);
    }
    await Promise.all([fault, ...played]);
    await fewerUnfinishedThan(1);
    return { played: await Promise.all(played), calls, counts };
  } finally {
    await stopBackground();
    await Promise.all([service.close(), model.close()]);
  }
}
