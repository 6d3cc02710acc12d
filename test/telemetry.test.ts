import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { configureTelemetry } from '../packages/telemetry/telemetry.ts';
import { Failure, Refusal } from '../packages/values/errors.ts';
import { logError } from '../packages/values/log.ts';
import { PROMPT, SECRET, startCollector, startObserved } from './support/observed.ts';

describe('through the Lambda handlers', () => {
  let collector;
  let stack;
  let run;
  const traceOf = ({ id }) => collector.spans.filter(({ trace }) => trace === id.replaceAll('-', ''));
  const spanOf = (id) => collector.spans.find((span) => span.id === id);
  const named = (name) => traceOf(run).filter((span) => span.name === name);
  const pathTo = (span) => (span.parent ? `${pathTo(spanOf(span.parent))} > ${span.name}` : span.name);

  beforeAll(async () => {
    collector = await startCollector();
    stack = await startObserved({
      OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
      P8_OTLP_HEADERS_SECRET: 'otlp',
      P8_LOG_LEVEL: 'info',
    });
    run = await stack.run('outer');
  });
  afterAll(() => Promise.all([stack?.close(), collector.close()]));

  test('a run is one tree across messages, retries, a matrix, a child run and a delegate', () => {
    expect(run.status).toBe('succeeded');
    const paths = traceOf(run).map(pathTo);
    const lead = 'step child > invoke_workflow inner > step ask > attempt ask > invoke_agent Lead';
    const clerk = `${lead} > execute_tool agent__Clerk > invoke_agent Clerk`;
    const count = (path) => paths.filter((found) => found === `invoke_workflow outer > ${path}`).length;
    expect(count('step read')).toBe(1);
    expect(count('step flaky > attempt flaky')).toBe(2);
    expect(count(`${lead} > chat scripted`)).toBe(2);
    expect(count(`${clerk} > chat scripted`)).toBe(2);
    expect(count(`${clerk} > execute_tool shop__find`)).toBe(1);
    expect(paths.filter((path) => /step each > step .* > execute_tool shop__find$/.test(path))).toHaveLength(2);
    expect(new Set(traceOf(run).map(({ id }) => id)).size).toBe(paths.length);
    expect(collector.requests[0]).toMatchObject({ path: '/v1/traces', headers: { 'x-team': 'planted header' } });
  });

  test('spans have stored times, outcomes and the GenAI attributes', async () => {
    const [root] = named('invoke_workflow outer');
    expect(Math.abs(root.start - Date.parse(run.created_at))).toBeLessThanOrEqual(1);
    expect(Math.abs(root.end - Date.parse(run.finished_at))).toBeLessThanOrEqual(1);
    expect(named('attempt flaky')).toMatchObject([
      { failed: true, attributes: { 'p8.attempt': 1, 'error.type': '503' } },
      { failed: false, attributes: { 'p8.attempt': 2 } },
    ]);
    const chats = named('chat scripted').map(({ attributes }) => attributes);
    expect(chats[0]).toMatchObject({
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'openai',
      'gen_ai.request.model': 'scripted',
      'gen_ai.response.finish_reasons': ['end'],
    });
    expect(chats.reduce((sum, chat) => sum + chat['gen_ai.usage.input_tokens'], 0)).toBe((await stack.tokens()).input);
  });

  test('outbound calls name the span that made them', () => {
    const callers = ({ requests }) => [
      ...new Set(requests.map(({ headers }) => spanOf(headers.traceparent.split('-')[2]).name)),
    ];
    expect(callers(stack.model)).toEqual(['chat scripted']);
    expect(callers(stack.shop).sort()).toEqual(['attempt flaky', 'execute_tool shop__find']);
  });

  test('failures and requests are logged with ids, and no log or span holds a secret or a prompt', async () => {
    const refused = await stack.run('refused');
    const miscast = await stack.run('miscast');
    await stack.api.get(`/v1/sessions/${PROMPT}/messages?branch=${PROMPT}`);
    await stack.api.get(`/${PROMPT}`);
    await stack.deadLetter(JSON.stringify({ root_id: refused.id }));
    await stack.deadLetter(PROMPT);
    expect(refused.error).toContain(PROMPT);
    expect(miscast.error).toContain(PROMPT);

    for (const line of [
      { event: 'attempt failed', run_id: refused.id, step: 'call', attempt: 1, error_type: '400' },
      { event: 'run failed', run_id: miscast.id, step: 'cast' },
      { event: 'run ended', run_id: run.id, status: 'succeeded' },
      { event: 'dead letter', root_id: refused.id },
      { event: 'request', method: 'GET', route: '/v1/runs/:id', status: 200, run_id: run.id },
    ]) {
      expect(stack.logs()).toContainEqual(expect.objectContaining(line));
    }
    expect(traceOf(miscast).find(({ name }) => name === 'step cast').failed).toBe(true);
    const everything = [...stack.lines, ...collector.requests.map(({ body }) => body)].join();
    for (const planted of [PROMPT, SECRET, stack.api.key, 'planted header']) expect(everything).not.toContain(planted);
  });

  test.each([
    ['refuses', (response) => response.writeHead(401).end()],
    ['never answers', () => {}],
  ])('a collector that %s fails no run', async (_how, answer) => {
    collector.answer = answer;
    stack.lines.length = 0;
    expect((await stack.run('inner')).status).toBe('succeeded');
    expect(stack.logs().map(({ event }) => event)).toContainEqual(expect.stringMatching(/not (exported|flushed)/));
  });

  test('by default nothing is logged, sent or read for telemetry', async () => {
    configureTelemetry({});
    const call = vi.spyOn(stack.database, 'call');
    for (const list of [stack.lines, stack.shop.requests, collector.requests]) list.length = 0;
    expect((await stack.run('refused')).status).toBe('failed');
    expect([stack.lines, collector.requests]).toEqual([[], []]);
    expect(stack.shop.requests[0].headers).not.toHaveProperty('traceparent');
    const routines = call.mock.calls.map(([routine]) => routine);
    expect(routines).toContain('advance');
    expect(routines).not.toContain('ended_runs');
  });
});

test.each([
  ['a failure', () => new Failure(`HTTP 400: ${PROMPT}`), '400'],
  ['a refusal', () => new Refusal('invalid', PROMPT), 'invalid'],
  ['JSON', () => JSON.parse(PROMPT), 'SyntaxError'],
  ['a number', () => BigInt(PROMPT), 'SyntaxError'],
  ['a property', () => undefined[PROMPT], 'TypeError'],
  ['an argument', () => Buffer.alloc(PROMPT), 'ERR_INVALID_ARG_TYPE'],
  ['a header', () => new Headers({ key: `${PROMPT}\n${PROMPT}` }), 'TypeError'],
  ['a URL', () => new Error(`cannot reach postgres://me:${PROMPT}@db`), 'Error'],
])('an error that quotes %s is logged without the value', async (_what, make, error_type) => {
  const error = await (async () => make())().catch((thrown) => thrown);
  const written = vi.spyOn(console, 'error').mockImplementation(() => {});
  logError('it broke', error);
  const [line] = written.mock.lastCall;
  written.mockRestore();
  expect(error.message).toContain(PROMPT);
  expect(line).not.toContain(PROMPT);
  expect(JSON.parse(line)).toMatchObject({ level: 'error', event: 'it broke', error_type });
});

test('a wrong setting is named', () => {
  expect(() => configureTelemetry({ logLevel: 'loud' })).toThrow('P8_LOG_LEVEL must be one of error, warn, info');
  expect(() => configureTelemetry({ endpoint: 'collector:4318' })).toThrow('OTEL_EXPORTER_OTLP_ENDPOINT must be');
});
