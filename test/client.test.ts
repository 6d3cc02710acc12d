import { describe, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { connect, ExactNumber, PercolateError } from '../packages/client/index.ts';
import { given, model, replies, server, shop } from './support/agents.ts';

const { url, key } = server;
const p8 = connect({ url, key });
const LONG = 9007199254740993n;
const cancelOrder = { calls: [{ name: 'shop__cancelOrder', arguments: { id: 7 } }] };

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}
const failure = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

/** A client whose first requests reach the server, and whose replies to those are lost. */
function losingReplies(count) {
  const sent = [];
  async function lossy(request) {
    const lost = sent.push(request.url) <= count;
    const response = await fetch(request);
    if (lost) throw new TypeError('fetch failed');
    return response;
  }
  return { client: connect({ url, key, fetch: lossy }), sent };
}

async function flow(name, ...steps) {
  await p8.apply({ kind: 'workflow', name, steps });
  return p8.workflow(name);
}

const Task = z
  .object({ name: z.string(), description: z.string().meta({ 'x-embed': true }) })
  .meta({ title: 'Task', description: 'The system prompt.' });

describe('a zod object', () => {
  test('is the agent, its table and its answer', async () => {
    await p8.repository(Task).register();
    await p8.repository(Task).save([{ name: 'T1234', description: 'Record the demo' }]);
    replies({ answer: { name: 'T2', description: 'Edit it' } });
    const { output } = await p8.agent(Task).ask('Create a task to edit the demo');
    expect(output).toEqual({ name: 'T2', description: 'Edit it' });
    expect(model.requests[0].system).toContain('The system prompt.');

    const [first, second] = await all(p8.repository(Task).list());
    expect([first.name, second.name]).toEqual(['T1234', 'T2']);
    await p8.repository(Task).delete(first.id);
    expect((await p8.query('LOOKUP "T1234", "T2"')).unresolved).toEqual(['T1234']);
    expect((await p8.repository(Task).register()).items[0].changed).toBe(false);
  });

  test('gets back each kind of field as it was saved', async () => {
    const Part = z.object({ serial: z.bigint(), seen: z.date().optional() }).meta({ id: 'Part' });
    const Kit = z
      .object({
        name: z.string(),
        note: z.string().meta({ 'x-embed': true }).nullable(),
        task: z.string().meta({ 'x-edge': 'for' }).nullish(),
        size: z.enum(['small', 'large']).default('small'),
        count: z.int().optional(),
        big: z.bigint(),
        spare: z.bigint().default(1n),
        day: z.iso.date(),
        at: z.iso.datetime(),
        made: z.date(),
        parts: z.array(Part),
        either: z.union([z.string(), z.bigint()]),
      })
      .meta({ title: 'Kit', description: 'A kit.', visibility: 'tenant' });
    const made = new Date('2026-03-01T10:00:00.123Z');
    const times = { day: '2026-02-28', at: '2026-03-01T09:30:00.123456Z', made };
    const kit = {
      name: 'K',
      note: null,
      task: 'T2',
      big: LONG,
      ...times,
      parts: [{ serial: LONG, seen: made }],
      either: 5n,
    };
    const kits = p8.repository(Kit);
    await kits.register({ limit: 3 });
    await kits.save([kit]);

    const [{ id, tenant_id, owner_id, created_at, updated_at, ...saved }] = await all(kits.list());
    expect(saved).toStrictEqual({ ...kit, size: 'small', spare: 1n });
    const { document } = (await server.get('/v1/definitions/agent/Kit')).body;
    expect(document).toMatchObject({ visibility: 'tenant', limit: 3, properties: { note: { 'x-embed': true } } });
    expect((await p8.query('select big from entities.kit')).rows).toEqual([{ big: new ExactNumber(`${LONG}`) }]);
    expect((await p8.query('GRAPH "K"')).rows.map(({ name }) => name)).toContain('T2');
  });

  test('is refused without a title, or with a field that JSON cannot describe', async () => {
    expect(() => p8.agent(z.object({}))).toThrow(/title/);
    const Odd = z.object({ tags: z.set(z.string()) }).meta({ title: 'Odd' });
    await expect(p8.repository(Odd).register()).rejects.toThrow(/properties.tags/);
  });

  test('saves in batches, lists in pages, and names a bad record by its place', async () => {
    const Row = z.object({ n: z.int() }).meta({ title: 'Row' });
    const rows = Array.from({ length: 520 }, (_, n) => ({ n }));
    await p8.repository(Row).register();
    const early = await failure(p8.repository(Row).save([...rows, { n: 'x' }]));
    expect([early.problem.issues[0].field, early.stored]).toEqual(['520.n', 0]);
    const late = await failure(p8.repository('Row').save([...rows, { n: 'x' }]));
    expect([late.problem.issues[0].field, late.stored]).toEqual(['520.n', 500]);
    expect(await p8.repository(Row).save(rows.slice(500).values())).toEqual({ saved: 20 });
    expect((await all(p8.repository(Row).list())).map(({ n }) => n).sort((a, b) => a - b)).toEqual(
      rows.map(({ n }) => n),
    );
  });
});

describe('a turn', () => {
  const textOf = (events) =>
    events.flatMap((event) => (event.type === 'TEXT_MESSAGE_CONTENT' ? event.delta : [])).join('');

  test('streams, ends with its answer, and goes on in its session', async () => {
    replies({ text: 'Hello there' }, { text: 'Again' }, { text: 'Thrice' });
    const events = await all(p8.agent('Clerk').stream('Hi'));
    expect(textOf(events)).toBe('Hello there');
    expect(events.at(-1)).toMatchObject({ type: 'ANSWER', output: 'Hello there' });
    const { session } = events.at(-1);
    await p8.agent('Clerk').ask('More', { session });
    await all(p8.agent('Clerk').stream('More', { session }));
    const texts = (await all(p8.sessions.messages(session))).map(({ text }) => text);
    expect(texts).toEqual(['Hi', 'Hello there', 'More', 'Again', 'More', 'Thrice']);
  });

  test.each([
    ['ask', (agent, options) => agent.ask('Cancel 7', options)],
    ['stream', async (agent, options) => (await all(agent.stream('Cancel 7', options))).at(-1)],
  ])('by %s is approved, and taken once though a reply is lost', async (_name, take) => {
    replies(cancelOrder, { text: 'Done' });
    const approve = vi.fn(() => true);
    expect((await take(losingReplies(1).client.agent('Clerk'), { approve })).output).toBe('Done');
    expect(approve.mock.calls).toMatchObject([[{ tool: 'shop__cancelOrder', arguments: { id: 7 } }]]);
    expect([shop.requests.length, model.requests.length]).toEqual([1, 2]);
  });

  test('that waits or fails is an error with the turn', async () => {
    replies(cancelOrder, { text: 'Left alone' });
    const { turn } = await failure(p8.agent('Clerk').ask('Cancel 7'));
    expect(await all(p8.approvals.list())).toMatchObject([{ run: turn.run }]);
    await p8.approvals.answer(turn.approvals[0], { approved: false, reason: 'No' });
    expect([(await p8.runs.wait(turn.run)).output, shop.requests]).toEqual(['Left alone', []]);

    given.script = () => ({ error: { status: 400, message: 'no such model' } });
    for (const taking of [() => p8.agent('Clerk').ask('Hi'), () => all(p8.agent('Clerk').stream('Hi'))]) {
      expect(await failure(taking())).toMatchObject({ status: 502, turn: { status: 'failed' } });
    }
  });

  test('can be asked with a token, which reaches nothing else', async () => {
    const { token } = await p8.tokens.create({ user: 'guest', create: true, agents: ['Clerk'] });
    const guest = connect({ url: `${url}/`, key: async () => token });
    replies({ text: 'Welcome' });
    expect((await guest.agent('Clerk').ask('Hi')).output).toBe('Welcome');
    expect((await failure(guest.query('SCHEMA'))).status).toBe(403);
  });
});

describe('a request', () => {
  test('that is refused throws the problem document', async () => {
    const error = await failure(p8.apply('kind: skill\nname: a\npromt: x'));
    expect(error).toBeInstanceOf(PercolateError);
    expect(error.problem.issues).toContainEqual(expect.objectContaining({ line: 3, field: 'promt' }));
    await expect(p8.sessions.messages('..').next()).rejects.toThrow(/must not be/);
  });

  test('takes a key as a file holds it, and no error quotes a key or a password', async () => {
    expect((await connect({ url, key: `\uFEFF${key}\r\n` }).me()).name).toBe('operator');
    for (const [connection, status] of [
      [{ url, key: `Your key:\n${key}` }, 401],
      [{ url, key: () => `“${key}”` }, 401],
      [{ url: `${url}/#key=${key}`, key }, 400],
      [{ url: `${url}?key=${key}`, key }, 400],
      [{ url: url.replace('//', `//me:${key}@`), key }, 400],
    ]) {
      const error = await failure((async () => connect(connection).me())());
      expect([error.name, error.status, error.stack.includes(key)]).toEqual(['PercolateError', status, false]);
    }
  });

  test('names an idempotency key that no header can hold', async () => {
    const error = await failure(p8.workflow('any').start({}, { idempotencyKey: 'заказ-1' }));
    expect([error.status, error.message]).toEqual([400, 'idempotency-key must be one line of Latin-1 text']);
  });

  test('is repeated only when that is safe', async () => {
    await flow('once', { id: 'a', sql: 'select 1' });
    const start = losingReplies(2);
    await start.client.workflow('once').start();
    expect([start.sent.length, (await all(p8.runs.list({ workflow: 'once' }))).length]).toEqual([3, 1]);
    const create = losingReplies(1);
    expect([(await failure(create.client.users.create({ name: 'bo' }))).status, create.sent.length]).toEqual([0, 1]);
  });

  test('saves, lists and deletes edges', async () => {
    const edge = { from: 'a & b', relation: 'near', to: 'c' };
    await p8.edges.save([edge]);
    expect(await all(p8.edges.list({ name: 'c' }))).toMatchObject([edge]);
    await p8.edges.delete(edge);
    expect(await all(p8.edges.list())).toEqual([]);
  });
});

describe('a run', () => {
  test('has the fields that its type promises, in a list too', async () => {
    const run = await (await flow('typed', { id: 'a', sql: 'select 1' })).run({ n: 1 });
    const summary = {
      kind: 'workflow',
      error: null,
      compensation: 'none',
      parent: null,
      finished_at: expect.any(String),
    };
    expect(run).toMatchObject({ ...summary, input: { n: 1 } });
    expect(await all(p8.runs.list({ workflow: 'typed' }))).toMatchObject([summary]);
  });

  test('is started once for a key, and waited for past the end of one wait', async () => {
    const gate = await flow('gate', { id: 'open', signal: true });
    const { id } = await gate.start({}, { idempotencyKey: 'k' });
    expect((await gate.start({}, { idempotencyKey: 'k' })).id).toBe(id);
    let waits = 0;
    const hasty = connect({
      url,
      key,
      async fetch({ url, headers }) {
        if (++waits === 3) await p8.runs.signal(id, 'open', { n: LONG });
        return fetch(url.replace(/wait=\d+/, 'wait=0'), { headers });
      },
    });
    expect((await hasty.runs.wait(id)).steps[0].result).toEqual({ n: new ExactNumber(`${LONG}`) });
    expect((await all(p8.runs.events(id))).at(-1).type).toBe('RUN_FINISHED');
  });

  test('goes on when the wait for it is aborted', async () => {
    const { id } = await p8.workflow('gate').start();
    expect((await failure(p8.runs.wait(id, { signal: AbortSignal.timeout(50) }))).name).toBe('TimeoutError');
    expect((await p8.runs.get(id)).status).toBe('waiting');
    expect((await p8.runs.cancel(id)).status).toBe('cancelled');
  });
});
