import { Writable } from 'node:stream';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { eventStream } from '../packages/api/sse.ts';
import { Follower } from '../packages/engine/following/follower.ts';
import { ann, ask, getOrder, model, replies, server } from './support/agents.ts';
import { lambdaContext } from './support/lambdas.ts';
import { cleanUp, launch, p8 } from './support/process.ts';
import { clientFor } from './support/server.ts';
import { FRONTS, lambda, lambdaEngine, nextReply, watcher } from './support/streams.ts';

const cancelOrder = { name: 'shop__cancelOrder', arguments: { id: 7 } };
const lastRun = async () => (await ann.get('/v1/runs?limit=1')).body.items[0];
afterEach(() => void vi.restoreAllMocks());
afterAll(cleanUp);

describe.each(FRONTS)('a turn on %s', (_, url) => {
  const post = (body, headers?) => clientFor({ url, key: ann.key }).post('/v1/agents/Clerk/turns', body, headers);

  test('takes six round trips', async () => {
    replies({ text: 'Hello.' });
    const busy = 'select 1 from p8_core.open_steps where due_at is not null';
    await vi.waitUntil(async () => (await server.admin(busy)).length === 0, { timeout: 20_000 });
    const query = vi.spyOn(server.engine.database.driver, 'query');
    expect((await post({ input: 'Hi' })).body).toMatchObject({ status: 'succeeded', output: 'Hello.', approvals: [] });
    const routines = query.mock.calls.map(([sql]) => /p8_core\.(?!act_as)(\w+)/.exec(sql)[1]);
    // The tick has calls of its own.
    expect(routines.filter((name) => /^(auth|start|record$|advance)|_(turn|run)$/.test(name))).toEqual([
      'authenticate',
      'start_and_read',
      'begin_turn',
      'answer_turn',
      'record',
      'follow_run',
    ]);
  });

  test('is taken once for an idempotency key, and replies when it waits', async () => {
    replies({ calls: [cancelOrder] });
    const headers = { 'idempotency-key': crypto.randomUUID() };
    const [first, second] = await Promise.all([1, 2].map(() => post({ input: 'Cancel' }, headers)));
    expect(first.body).toMatchObject({
      status: 'waiting',
      approvals: [{ tool: 'shop__cancelOrder', arguments: { id: 7 } }],
    });
    expect(second.body).toEqual(first.body);
    expect(model.requests).toHaveLength(1);
    expect((await post({ input: 'Other' }, headers)).status).toBe(409);
  });
});

describe('an invocation', () => {
  function invoke(write, milliseconds = 900_000) {
    const body = { threadId: crypto.randomUUID(), runId: 'r', messages: [{ id: 'q', role: 'user', content: 'Hi' }] };
    const event = {
      httpMethod: 'POST',
      path: '/v1/agents/Slow/ag-ui',
      multiValueHeaders: { authorization: [`Bearer ${ann.key}`] },
      body: JSON.stringify(body),
      requestContext: { domainName: 'gateway' },
    };
    return lambda(event, new Writable({ write }), { ...lambdaContext(), getRemainingTimeInMillis: () => milliseconds });
  }

  test('ends only after its turn, when its response has broken', async () => {
    const ended = invoke((_chunk, _encoding, done) => done(new Error('gone'))).then(lastRun, lastRun);
    (await nextReply()).finish('Still here');
    const run = await ended;
    expect(run.status).toBe('succeeded');
    expect(lambdaEngine.events.listenerCount(run.id)).toBe(0);
  });

  test('that is out of time says so, and leaves its turn to the runner', async () => {
    let sent = '';
    await invoke((chunk, _encoding, done) => {
      sent += chunk;
      done();
    }, 5000);
    expect(sent).toContain('"code":"still_running"');
    (await nextReply()).finish('Later');
    expect((await ann.finished((await lastRun()).id)).output).toBe('Later');
  });
});

test('a reader that stops is not kept every delta, and still gets the whole reply', async () => {
  const asking = ask('Slow');
  const reply = await nextReply();
  const updates = new Follower(server.engine, ann.id, (await lastRun()).id, new AbortController().signal).updates(
    Infinity,
  );
  expect((await updates.next()).value).toMatchObject({ type: 'message', message: { text: 'Hi' } });
  for (let piece = 0; piece < 5000; piece++) reply.say('x');
  reply.finish();
  await asking;
  const deltas = [];
  for await (const update of updates) if (update.type === 'delta') deltas.push(update.delta.text);
  expect(deltas).toEqual(['x'.repeat(5000)]);
});

test('a run of more messages than a page is told whole', async () => {
  replies({ calls: Array.from({ length: 110 }, (_, id) => getOrder(id)) }, { text: 'All.' });
  const client = watcher(server.url, (await ask('Clerk')).run);
  await client.run();
  expect(new Set(client.texts()).size).toBe(113);
  expect(client.texts().at(-1)).toBe('All.');
});

test('a silent stream sends comments', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const silent = async function* () {
    yield await new Promise(() => {});
  };
  const reader = eventStream(silent()).body.getReader();
  const reading = reader.read();
  await vi.advanceTimersByTimeAsync(15_000);
  await vi.advanceTimersByTimeAsync(15_000);
  expect(Buffer.from((await reading).value).toString()).toBe(': keep-alive\n\n');
  await reader.cancel();
  vi.useRealTimers();
});

describe('p8 ask', () => {
  const env = { P8_URL: server.url, P8_KEY: ann.key };

  test('prints a piped question’s answer as it comes, as text', async () => {
    const started = launch('packages/cli/main.ts', ['ask', 'Slow'], { env });
    started.stdin.end('\uFEFFHi\r\nthere\r\n');
    const reply = await nextReply();
    reply.say('Good\r\nday\r');
    await started.printed(/day/);
    reply.finish('\n\u001b[2Jmor\rning');
    expect(await started.ended).toMatchObject({ code: 0, stdout: 'Good\nday\n\\u001b[2Jmor\\u000dning\n' });
    expect((await ann.get(`/v1/runs/${(await lastRun()).id}`)).body.input.input).toBe('Hi\nthere');
  });

  test('shows calls and delegates beside the answer', async () => {
    const delegate = { name: 'agent__Clerk', arguments: { input: 'Find it' } };
    replies({ calls: [delegate] }, { calls: [getOrder(2)] }, { text: 'Found.' }, { text: 'Done.' });
    const { stdout, stderr } = await p8(['ask', 'Lead', 'Go'], { env });
    expect(stdout).toBe('Done.\n');
    expect(stderr).toContain(
      '→ agent__Clerk {"input":"Find it"}\n  → shop__getOrder {"id":2}\n  ← {"path":"/orders/2"}\n← Found.\n',
    );
  });

  test('approves nothing without a terminal, and prints the turn under --json', async () => {
    replies({ calls: [cancelOrder] });
    const plain = await p8(['ask', 'Clerk', 'Cancel'], { env });
    expect(plain).toMatchObject({ code: 1, stderr: expect.stringContaining(`p8 approve ${(await lastRun()).id}`) });
    const { code, stdout } = await p8(['ask', 'Clerk', 'Cancel', '--json'], { env });
    expect([code, JSON.parse(stdout).status]).toEqual([1, 'waiting']);
  });
});
