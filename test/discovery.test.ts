import { beforeAll, describe, expect, test } from 'vitest';
import { ann, ask, given, model, server, shop } from './support/agents.ts';
import { activate, call, inOrder, openapi, operation, resultsIn, toolNames } from './support/discovery.ts';

const BUILT_IN = ['help', 'activate_functions_by_name', 'get_entities', 'query'];
const text = { type: 'string' };
const agent = (name, rest = {}) => ({ kind: 'agent', name, description: `You are ${name}.`, ...rest });
const toolServer = (name, paths, rest = {}, document = {}) => ({
  kind: 'toolserver',
  name,
  openapi: openapi(paths, document),
  base_url: shop.url,
  ...rest,
});
const body = (schema) => ({ requestBody: { content: { 'application/json': { schema } } } });
const customer = (name) => ({ parameters: [{ name, in: 'query', required: true, schema: text }] });
const Refund = { allOf: [{ type: 'object', properties: { customerId: text, sum: {} }, required: ['customerId'] }] };
const refund = { $ref: '#/components/schemas/Refund' };
const bank = (argument) =>
  toolServer(
    'bank',
    {
      '/balance': { get: operation('getBalance', 'The balance.', customer(argument)) },
      '/loans': { get: operation('listLoans', 'The loans.', customer(argument)) },
      '/refund': { post: operation('refund', 'Refunds.', body(refund)) },
      '/refunds': { post: operation('refundAll', 'Refunds many.', body({ type: 'array', items: refund })) },
    },
    {},
    { components: { schemas: { Refund } } },
  );
const teller = (bind, tools = ['getBalance', 'refund', 'refundAll']) =>
  agent('Teller', { tools: [{ server: 'bank', tools, bind }] });

let boss;
beforeAll(async () => {
  boss = await server.user('acme', 'boss', ['admin']);
  // Its four dimensions say nothing of meaning.
  await server.delete('/v1/definitions/model/vectors');
  const ledger = {
    '/entries': { get: operation('ledgerEntries', 'Payroll entries.'), post: operation('postEntry', 'Posts payroll.') },
    '/salaries': { get: operation('salaries', 'Payroll salaries.') },
  };
  await server.apply([
    bank('customerId'),
    teller({ customerId: '{{user.name}}' }),
    toolServer('ledger', ledger, { credential_ref: 'MODEL_KEY' }),
    { kind: 'skill', name: 'terse', description: 'For short answers.', prompt: 'Use few words.' },
    { kind: 'skill', name: 'pirate', description: 'Nautical speech.', prompt: 'Say arr.' },
    { kind: 'skill', name: 'boardroom', description: 'Nautical figures.', prompt: 'Quote margins.', roles: ['admin'] },
    agent('Plain'),
    agent('Brief', { skills: ['terse', 'boardroom'] }),
    agent('Closed', { discover: false }),
    agent('Translator', { description: 'You translate into Irish.' }),
    agent('Account', { properties: { name: text }, functions: { ledgerEntries: 'Its entries.', postEntry: 'Posts.' } }),
    agent('Article', { properties: { name: text }, entities: ['Article'], output: 'text' }),
  ]);
  await ann.post('/v1/entities/Account/records', [{ name: 'A1' }]);
  await ann.post('/v1/entities/Article/records', [{ name: 'Returns' }]);
});

/** What each call gave, in a turn of these replies. */
async function resultsOf(name, steps, user = ann) {
  given.script = inOrder(...steps);
  const turn = await ask(name, {}, user);
  expect(turn).toMatchObject({ status: 'succeeded' });
  return resultsIn(model.requests.at(-1)).map(({ result }) => result);
}
const found = async (question, user = ann) =>
  (await resultsOf('Plain', [call('help', { question })], user))[0].found.map(({ name }) => name);
const rows = async (query) => (await ann.post('/v1/query', { query })).body.rows;

describe('help', () => {
  test('finds tools, agents and skills, and says what to call next', async () => {
    const [reply] = await resultsOf('Plain', [call('help', { question: 'translating' })]);
    expect(reply.found[0]).toEqual({
      name: 'agent__Translator',
      kind: 'agent',
      description: 'You translate into Irish.',
    });
    expect(reply.next).toContain('activate_functions_by_name');
    expect((await found('a short answer'))[0]).toBe('terse');
    expect((await found('list my loan'))[0]).toBe('bank__listLoans');
  });

  test("shows nothing that the caller's roles close, or of a server that is not discoverable", async () => {
    const question = 'cancel order nautical payroll manager';
    const closed = ['office__cancelOrder', 'boardroom', 'agent__Manager'];
    expect(await found(question, boss)).toEqual(expect.arrayContaining(closed));
    expect((await found(question)).filter((name) => closed.includes(name))).toEqual([]);
    expect((await found('payroll ledger', boss)).filter((name) => name.startsWith('ledger'))).toEqual([]);
  });

  test('follows a change and a deletion', async () => {
    await server.apply({ kind: 'skill', name: 'odd', description: 'Zebras.', prompt: 'x' });
    await server.apply({ kind: 'skill', name: 'odd', description: 'Giraffes.', prompt: 'x' });
    const [{ found: changed }] = await resultsOf('Plain', [call('help', { question: 'giraffe zebra' })]);
    expect(changed.filter(({ name }) => name === 'odd')).toMatchObject([{ description: 'Giraffes.' }]);
    await server.delete('/v1/definitions/skill/odd');
    expect(await found('giraffe')).not.toContain('odd');
  });

  test('is taken away by discover: false, with activation', async () => {
    expect(await resultsOf('Closed', [activate('getBalance')])).toEqual([expect.stringContaining('no tool named')]);
    expect(toolNames(model.requests[0])).toEqual(['get_entities', 'query']);
  });
});

describe('activation', () => {
  test('puts tools and skills last, for that turn only', async () => {
    given.script = inOrder(activate('pirate', 'listLoans', 'shop__getOrder', 'terse'));
    await ask('Brief', { session: 'once' });
    given.script = inOrder();
    await ask('Brief', { session: 'once' });
    const [first, second, next] = model.requests;
    expect([first.system, toolNames(first)]).toEqual(['You are Brief.\n\nUse few words.', BUILT_IN]);
    expect(second.system).toBe(`${first.system}\n\nSay arr.`);
    expect(toolNames(second)).toEqual([...BUILT_IN, 'bank__listLoans', 'shop__getOrder']);
    expect([next.system, next.tools]).toEqual([first.system, first.tools]);
    expect(JSON.stringify(next.body)).not.toContain('Say arr.');
  });

  test('answers a closed name as an unknown one, with the nearest open name', async () => {
    const [reply] = await resultsOf('Plain', [activate('getOrder', 'office__getOrder', 'getBalanse', 'Manager')]);
    expect(reply.activated).toEqual(['shop__getOrder']);
    expect(reply.not_activated).toEqual([
      expect.stringMatching(/^"office__getOrder" is no tool.*"shop__getOrder"/),
      expect.stringMatching(/^"getBalanse" is no tool.*"bank__getBalance"/),
      expect.not.stringContaining('agent__Manager'),
    ]);
    const [ambiguous] = await resultsOf('Plain', [activate('getOrder')], boss);
    expect(ambiguous).toContain('write one of office__getOrder, shop__getOrder');
  });

  test('makes an agent callable', async () => {
    const caller = inOrder(activate('Translator'), call('agent__Translator', { input: 'Hello' }), (said) => ({
      text: said,
    }));
    given.script = (request) => (request.system.includes('Irish') ? { text: 'Dia duit' } : caller(request));
    expect((await ask('Plain')).output).toBe('Dia duit');
  });

  test('opens only the functions of a closed server that a readable entity names', async () => {
    const [reply] = await resultsOf('Plain', [activate('ledgerEntries', 'salaries')]);
    expect(reply).toMatchObject({ activated: ['ledger__ledgerEntries'], not_activated: [expect.any(String)] });
    const [refused] = await resultsOf('Article', [activate('ledgerEntries')]);
    expect(refused).toMatch(/is no tool/);
    expect(refused).not.toContain('ledger__');
  });

  test('stops at 128 tools, and says so', async () => {
    const names = Array.from({ length: 160 }, (_, n) => `op${n}`);
    await server.apply(
      toolServer('many', Object.fromEntries(names.map((op) => [`/${op}`, { get: operation(op, op) }]))),
    );
    const calls = [0, 32, 64, 96, 128].flatMap((from) => activate(...names.slice(from, from + 32)).calls);
    const results = await resultsOf('Plain', [{ calls }]);
    expect(model.requests.at(-1).tools).toHaveLength(128);
    expect(JSON.stringify(results).match(/does not fit: a turn can have 128 tools/g)).toHaveLength(160 - 124);
  });

  test('an activated write waits for approval, and the turn resumes with the same tools and skills', async () => {
    given.script = inOrder(activate('postEntry', 'pirate'), activate('getBalance'), call('postEntry'));
    const { run, status, approvals } = await ask('Plain');
    expect([status, shop.requests]).toEqual(['waiting', []]);
    await ann.post(`/v1/runs/${run}/approvals/${approvals[0].call}`, { approved: true });
    await expect
      .poll(async () => (await ann.get(`/v1/runs/${run}`)).body.status, { timeout: 20_000 })
      .toBe('succeeded');

    expect(shop.requests).toMatchObject([{ method: 'POST', path: '/entries' }]);
    const [before, after] = model.requests.slice(-2);
    expect(toolNames(after)).toEqual([...BUILT_IN, 'ledger__postEntry', 'bank__getBalance']);
    expect([after.system, after.tools]).toEqual([before.system, before.tools]);
  });

  test.each([
    ['auto', 'get', false, 'succeeded'],
    ['auto', 'post', false, 'waiting'],
    ['auto', 'post', true, 'succeeded'],
    ['writes', 'get', true, 'succeeded'],
    ['writes', 'post', true, 'waiting'],
    ['always', 'get', true, 'waiting'],
    ['never', 'post', false, 'succeeded'],
  ])('under approval: %s, a %s (named: %s) ends as %s', async (approval, method, named, status) => {
    await server.apply([
      toolServer('gate', { '/it': { [method]: operation('pass', 'Passes.') } }, { approval }),
      agent('Gated', { tools: named ? [{ server: 'gate', tools: ['pass'] }] : [] }),
    ]);
    given.script = inOrder(activate('gate__pass'), call('gate__pass'));
    expect((await ask('Gated')).status).toBe(status);
    expect(shop.requests).toHaveLength(status === 'waiting' ? 0 : 1);
  });
});

describe('bind', () => {
  test('hides an argument and overrides it, by any name and after activation', async () => {
    const other = { customerId: 'bob' };
    const steps = [
      call('bank__getBalance'),
      call('getBalance', other),
      activate('listLoans'),
      call('listLoans', other),
    ];
    await resultsOf('Teller', steps);
    expect(shop.requests.map(({ path }) => path)).toEqual(
      ['/balance', '/balance', '/loans'].map((path) => `${path}?customerId=ann`),
    );
    expect(toolNames(model.requests.at(-1))).toContain('bank__listLoans');
    expect(JSON.stringify(model.requests.at(-1).tools)).not.toContain('customerId');
  });

  test('sets a field of the body, however the body is written', async () => {
    const results = await resultsOf('Teller', [
      call('refund', { body: { customerId: 'bob', sum: 1 } }),
      call('refund'),
      call('refundAll', { body: [{ sum: 2 }, { customerId: 'bob' }] }),
      call('refund', { body: '{"customerId": "bob"}' }),
    ]);
    expect(shop.requests.map(({ body }) => JSON.parse(body))).toEqual([
      { customerId: 'ann', sum: 1 },
      { customerId: 'ann' },
      [{ customerId: 'ann', sum: 2 }, { customerId: 'ann' }],
    ]);
    expect(results[3]).toContain('body: must be an object');
  });

  test('takes literals and text around references, and shows an approver the bound values', async () => {
    const bind = { 'body.customerId': '{{user.tenant}}/{{user.name}}', body: { sum: 5 } };
    await server.apply(agent('Cashier', { tools: [{ server: 'bank', bind }] }));
    given.script = inOrder(call('getBalance', { customerId: 'bob' }), call('refund', { body: { sum: 500 } }));
    const { approvals } = await ask('Cashier');
    expect(shop.requests).toMatchObject([{ path: '/balance?customerId=bob' }]);
    expect(approvals[0].arguments).toEqual({ body: { customerId: 'acme/ann', sum: 5 } });
  });
});

test.each([
  [teller({ customerID: 'x' }), /tools\.0\.bind\.customerID: no chosen tool.*did you mean "customerId"/],
  [teller({ sum: 1 }, ['getBalance']), /no chosen tool of "bank" has the argument "sum"/],
  [teller({ customerId: '{{run.who}}' }), /can refer only to \{\{user.id\}\}/],
  [bank('client'), /agent "Teller" uses it as .* bank__getBalance with the bound argument customerId/],
  [agent('Odd', { skills: ['ters'] }), /no skill "ters"; did you mean "terse"/],
  [agent('Odd', { entities: ['Plain'] }), /"Plain" is not an entity/],
  [{ kind: 'skill', name: 'empty' }, /prompt/],
])('applying is refused: %#', async (document, message) => {
  const reply = await server.post('/v1/definitions', document);
  expect([reply.status, reply.body.detail]).toEqual([400, expect.stringMatching(message)]);
});

describe('records', () => {
  const reads = [
    call('get_entities', { keys: ['a1', 'Returns'] }),
    call('query', { query: 'select name from account' }),
    call('query', { query: 'LOOKUP Acme Corp' }),
  ];

  test('are read as the caller, and an error goes to the model', async () => {
    const [looked, selected, error] = await resultsOf('Plain', reads);
    expect(looked.rows).toMatchObject([
      { name: 'A1', description: 'You are Account.', functions: { ledger__ledgerEntries: 'Its entries.' } },
      { name: 'Returns' },
    ]);
    expect(selected.rows).toEqual([{ name: 'A1' }]);
    expect(error).toContain('write LOOKUP "Acme Corp"');
    const [hidden, none] = await resultsOf('Plain', reads, await server.user('acme', 'bob'));
    expect([hidden.rows, none.rows]).toEqual([[], []]);
  });

  test('are closed outside `entities`', async () => {
    const [looked, selected] = await resultsOf('Article', reads);
    expect(looked).toMatchObject({ rows: [{ name: 'Returns' }], unresolved: ['a1'] });
    expect(selected).toContain('there is no table entities.account');
  });

  test('stay closed through an agent that is activated', async () => {
    const caller = inOrder(activate('Translator'), call('agent__Translator', { input: 'Read' }));
    const delegate = inOrder(reads[0], ({ unresolved }) => ({ text: `Missing: ${unresolved}` }));
    given.script = (request) => (request.system.includes('Irish') ? delegate : caller)(request);
    await ask('Article');
    expect(resultsIn(model.requests.at(-1)).at(-1).text).toBe('Missing: a1');
  });

  test('are saved all or none, and an answer that was saved is not saved again', async () => {
    const records = [{ text: 'one' }, { text: 'two', order_no: 2 }];
    const results = await resultsOf('Note', [
      call('save', { records: [{ text: 'lost' }, { order_no: 1 }] }),
      call('save', { records }),
      { answer: { order_no: 2, text: 'two' } },
    ]);
    expect(results).toEqual([expect.stringContaining('record 2 is not valid: text: is required'), { saved: 2 }]);
    await resultsOf('Note', [call('save', { records: [{ text: 'three' }] }), { answer: { text: 'zero' } }]);
    expect((await rows('select text from note order by 1')).map((row) => row.text)).toEqual([
      'one',
      'three',
      'two',
      'zero',
    ]);
  });

  test('are saved once when the attempt ends between the save and its result', async () => {
    await server.admin('create sequence public.results');
    await server.admin(`create function public.lose_first() returns trigger language plpgsql security definer as $$
      begin if nextval('public.results') = 1 then raise exception 'the result is lost'; end if; return new; end $$`);
    await server.admin(`create trigger lose_first before insert on p8_core.messages
      for each row when (new.role = 'tool') execute function public.lose_first()`);
    given.script = inOrder(call('save', { records: [{ text: 'once' }] }), { answer: { text: 'after' } });
    const { run } = await ask('Note');
    await server.admin('drop trigger lose_first on p8_core.messages');
    expect((await ann.finished(run)).steps[0]).toMatchObject({ status: 'succeeded', attempts: 2 });
    expect(await rows("select text from note where text = 'once'")).toHaveLength(1);
  });
});
