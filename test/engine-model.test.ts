import * as fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { effects, eventually, workflowOf } from './support/runs.ts';
import { startServer } from './support/server.ts';

const ATTEMPTS = 2;

/** The rules of a run, with no database. `work` steps end when the test says so, and the others as soon as they can. */
class Model {
  status = 'running';
  /** Of each step: undefined, `offered`, `leased`, or how it ended. */
  states = [];
  attempts = [];
  /** When each step that may have had an effect ended. Steps that one event set off share a moment. */
  effectAt = new Map();
  moment = 0;

  constructor(steps) {
    this.steps = steps;
    this.flow();
  }

  inState = (state) => this.steps.map((_, n) => n).filter((n) => this.states[n] === state);
  settled = (n) => ['succeeded', 'skipped', 'failed'].includes(this.states[n]);
  toUndo = () => (this.status === 'succeeded' ? [] : [...this.effectAt.keys()].filter((n) => this.steps[n].undo));

  flow() {
    this.moment++;
    for (const [n, { needs, when, kind }] of this.steps.entries()) {
      if (this.states[n] || !needs.every(this.settled)) continue;
      if (!when || (needs.length > 0 && needs.every((need) => this.states[need] === 'skipped')))
        this.states[n] = 'skipped';
      else if (kind === 'work') [this.states[n], this.attempts[n]] = ['offered', 0];
      else this.finish(n, kind === 'sql' ? 'succeeded' : 'failed');
    }
    if (this.steps.every((_, n) => this.settled(n))) this.status = 'succeeded';
  }

  finish(n, state) {
    this.states[n] = state;
    if (state === 'succeeded') this.effectAt.set(n, this.moment);
  }

  claim() {
    const offered = this.inState('offered');
    for (const n of offered) [this.states[n], this.attempts[n]] = ['leased', this.attempts[n] + 1];
    return offered;
  }

  report(n, verdict) {
    this.moment++;
    if (verdict === 'fail' && this.attempts[n] < ATTEMPTS) this.states[n] = 'offered';
    else {
      this.finish(n, verdict === 'complete' ? 'succeeded' : 'failed');
      if (verdict === 'complete' || this.steps[n].continues) this.flow();
      else this.end('failed');
    }
  }

  end(status) {
    this.status = status;
    this.moment++;
    for (const n of this.inState('leased')) this.effectAt.set(n, this.moment);
    for (const n of [...this.inState('leased'), ...this.inState('offered')]) this.states[n] = 'cancelled';
  }

  retry() {
    this.status = 'running';
    this.states = this.states.map((state, n) =>
      state === 'cancelled' || (state === 'failed' && !this.steps[n].continues) ? undefined : state,
    );
    this.flow();
  }
}

const mostly = fc.nat(4).map((n) => n > 0);
const dag = fc
  .array(
    fc.record({
      kind: fc.constantFrom('work', 'work', 'work', 'sql', 'sql', 'broken'),
      needs: fc.array(fc.nat(), { maxLength: 3 }),
      when: mostly,
      continues: mostly.map((value) => !value),
      undo: fc.boolean(),
    }),
    { minLength: 2, maxLength: 9 },
  )
  .map((steps) =>
    steps.map((step, n) => ({
      ...step,
      needs: n === 0 ? [] : [...new Set(step.needs.map((need) => need % n))],
      // Which of its neighbours run before a SQL step fails the run is not part of the rules.
      continues: step.continues || step.kind === 'broken',
    })),
  );
const event = fc.record({
  action: fc.constantFrom(...Array(8).fill('complete'), 'fail', 'fail', 'terminal', 'terminal', 'cancel'),
  pick: fc.nat(),
});

const documentOf = (steps, queue) =>
  steps.flatMap(({ kind, needs, when, continues, undo }, n) => [
    {
      id: `s${n}`,
      needs: needs.map((need) => `s${need}`),
      ...(!when && { when: 'false' }),
      ...(continues && { continue_on: 'failed' }),
      ...(undo && { compensate_with: `u${n}` }),
      ...(kind === 'work'
        ? { work: true, queue, input: n, timeout: '10m', retry: { attempts: ATTEMPTS, backoff: '1ms' } }
        : { sql: kind === 'sql' ? effects.write(`s${n}`) : 'select 1 / 0' }),
    },
    ...(undo ? [{ id: `u${n}`, sql: effects.write(`u${n}`) }] : []),
  ]);

let server;
beforeAll(async () => {
  server = await startServer();
  await server.apply(effects.definition);
});
afterAll(() => server.close());

async function play(steps, events) {
  const queue = `q${crypto.randomUUID()}`;
  const model = new Model(steps);
  const { id } = await server.start(await workflowOf(server, documentOf(steps, queue)));
  const leases = new Map();
  const tell = (n, action, body = {}) => server.post(`/v1/leases/${leases.get(n)}/${action}`, body);

  const agree = () =>
    eventually(async () => {
      await server.engine.deliver({ root_id: id });
      const run = (await server.get(`/v1/runs/${id}`)).body;
      const shown = (state, n) => {
        if (state === 'leased' || state === 'offered') return model.attempts[n] > 0 ? 'running' : 'pending';
        return state ?? (model.status === 'running' || run.compensation === 'running' ? 'pending' : 'skipped');
      };
      expect([run.status, ...run.steps.filter((step) => step.id.startsWith('s')).map((step) => step.status)]).toEqual([
        model.status,
        ...steps.map((_, n) => shown(model.states[n], n)),
      ]);
    });

  for (let turn = 0; model.status === 'running'; turn++) {
    await agree();
    const offered = model.claim();
    const claimed = [];
    await eventually(async () => {
      claimed.push(...(await server.post('/v1/leases', { queue, limit: 20 })).body.items);
      expect(claimed.map(({ input }) => input).sort()).toEqual(offered);
    });
    for (const { input, lease } of claimed) leases.set(input, lease);

    const { action, pick } = events[turn] ?? { action: 'complete', pick: 0 };
    const leased = model.inState('leased');
    const n = leased[pick % leased.length];
    if (action === 'cancel') {
      model.end('cancelled');
      await server.post(`/v1/runs/${id}/cancel`);
    } else {
      model.report(n, action);
      const reply = await (action === 'complete'
        ? tell(n, action)
        : tell(n, 'fail', { terminal: action === 'terminal' }));
      expect(reply.status).toBe(200);
    }

    for (const closed of leased.filter((m) => model.states[m] === 'cancelled')) {
      expect((await tell(closed, 'heartbeat')).status).toBe(409);
    }
    if (model.status === 'failed' && pick % 2 === 0) {
      await agree();
      const allowed = model.toUndo().length === 0;
      expect((await server.post(`/v1/runs/${id}/retry`)).status).toBe(allowed ? 200 : 409);
      if (allowed) model.retry();
    }
  }

  expect((await server.finished(id)).compensation).toBe(model.toUndo().length > 0 ? 'done' : 'none');
  await agree();
  const labels = await effects.of(server, id);
  const numbers = (prefix) => labels.filter((label) => label[0] === prefix).map((label) => Number(label.slice(1)));
  const [done, undone] = [numbers('s'), numbers('u')];
  expect(done.toSorted()).toEqual(model.inState('succeeded').filter((n) => steps[n].kind === 'sql'));
  expect(undone.toSorted()).toEqual(model.toUndo().sort());

  const moments = undone.map((n) => model.effectAt.get(n));
  expect(moments).toEqual(moments.toSorted((a, b) => b - a));
  expect(undone.filter((n) => done.includes(n))).toEqual(done.filter((n) => undone.includes(n)).reverse());
  return `${model.status}${undone.length > 1 ? ' with several undos' : ''}`;
}

test('random DAGs under random failures, retries and cancellations follow the rules', async () => {
  const endings = new Set();
  await fc.assert(
    fc.property(dag, fc.array(event, { minLength: 6, maxLength: 12 }), async (steps, events) => {
      endings.add(await play(steps, events));
    }),
    { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.DAGS ?? 80), endOnFailure: true },
  );
  expect([...endings]).toEqual(
    expect.arrayContaining(['succeeded', 'failed with several undos', 'cancelled with several undos']),
  );
});
