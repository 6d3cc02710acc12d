// The kinds of run in the fault test, each with what it has to leave behind.
import { effects } from '../../support/runs.ts';

/** Enough that no step runs out of attempts, so each run has just one right ending. */
const retry = { attempts: 50, backoff: '50ms', max_backoff: '500ms' };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const chain = (steps) => steps.map((step, at) => ({ needs: at ? [steps[at - 1].id] : [], ...step }));

/** A call's path and a write's label are the step's id, and in a matrix its index. */
export function scenarios(serviceUrl) {
  const write = (id, label = id) => ({ id, sql: effects.write(label) });
  const call = (id, label = id) => ({ id, rest: { url: `${serviceUrl}/{{run.$id}}/${label}`, method: 'POST' }, retry });
  const matrix = (id, count, step) => {
    const { id: _, ...template } = step(id, `${id}/{{item.$index}}`);
    return { id, matrix: { rows: times(count, Number), template, concurrency: 20 } };
  };
  const undoable = (step, id) => ({ ...step(id), compensate_with: `undo_${id}` });
  const saga = (last) => [
    ...chain([undoable(write, 'book'), undoable(call, 'charge'), undoable(write, 'pack'), last]),
    write('undo_book'),
    call('undo_charge'),
    write('undo_pack'),
  ];

  // `writes` and `calls` count distinct effects. The two of 60 steps need more than one transaction.
  return {
    sql_chain: { steps: chain(times(60, (at) => write(`w${at}`))), writes: 60, calls: 0 },
    rest_chain: { steps: chain(times(5, (at) => call(`c${at}`))), writes: 0, calls: 5 },
    mixed: { steps: chain([call('a'), write('b'), call('c'), write('d')]), writes: 2, calls: 2 },
    fan_out: { steps: [matrix('writes', 60, write), matrix('calls', 25, call)], writes: 60, calls: 25 },
    timer: { steps: chain([write('a'), { id: 'nap', timer: '1s' }, write('b'), call('c')]), writes: 2, calls: 1 },
    signal: {
      steps: chain([call('a'), { id: 'go', signal: true }, write('b')]),
      act: 'signals/go',
      writes: 1,
      calls: 1,
    },
    parent: {
      steps: chain([{ id: 'one', workflow: 'mixed' }, { id: 'two', workflow: 'mixed' }, write('a')]),
      writes: 5,
      calls: 4,
    },
    work: {
      steps: chain([write('a'), { id: 'job', work: true, timeout: '2s', retry }, write('b')]),
      writes: 2,
      calls: 0,
    },
    agent: {
      steps: chain([{ id: 'ask', agent: 'Clerk', input: '{{run.$id}}', retry }, write('a')]),
      writes: 1,
      calls: 1,
    },
    saga: { steps: saga({ id: 'last', fail: 'out of stock' }), status: 'failed', writes: 4, calls: 2 },
    // How far it gets is left to chance, but it cannot end by itself.
    cancelled: { steps: saga({ id: 'last', signal: true }), act: 'cancel', status: 'cancelled' },
  };
}

export function definitions(serviceUrl, modelUrl) {
  const parameters = [{ name: 'run', in: 'path', required: true, schema: { type: 'string' } }];
  const paths = {
    '/{run}/ask': { post: { operationId: 'order', parameters, responses: { 200: { description: '' } } } },
  };
  const openapi = { openapi: '3.0.3', info: { title: 'Shop', version: '1' }, paths };
  return [
    { kind: 'model', name: 'scripted', api: 'openai-chat', model: 'scripted', base_url: modelUrl, default: true },
    { kind: 'toolserver', name: 'shop', openapi, base_url: serviceUrl },
    { kind: 'agent', name: 'Clerk', description: 'Place the order.', tools: [{ server: 'shop', tools: ['order'] }] },
    ...Object.entries(scenarios(serviceUrl)).map(([name, { steps }]) => ({ kind: 'workflow', name, steps })),
  ];
}

/** The agent calls its tool until that answers, and then repeats the reply. */
export function clerkScript({ messages }) {
  const reply = messages.at(-1).result?.reply;
  return reply ? { text: reply } : { calls: [{ name: 'shop__order', arguments: { run: messages[0].text } }] };
}
