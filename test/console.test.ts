import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { consoleLink } from '../packages/cli/serving.ts';
import { buildConsole } from '../packages/console/assets.ts';
import { ann, getOrder, given, server, shop } from './support/agents.ts';
import { agent, cancelOrder, delegate, gate, scripts, shopCalls } from './support/control.ts';
import { eventually, untilStep, workflowOf } from './support/runs.ts';

const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script><b id=injected>';
const LONG = '9007199254740993';

const executablePath =
  process.env.TEST_CHROMIUM ??
  process.env.PATH.split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
    .find(existsSync);
if (!executablePath) console.warn('The browser tests are skipped: put chromium on PATH, or set TEST_CHROMIUM.');

await server.apply([
  agent('Lead', { delegates: ['Clerk'] }),
  agent('Part', { properties: { name: { type: 'string' }, within: { type: 'string', 'x-edge': 'part_of' } } }),
  { kind: 'workflow', name: 'inner', steps: [{ id: 'one', sql: 'select 1 as one' }] },
]);

test('the page needs no key, and comes under a strict policy', async () => {
  const page = await fetch(server.url);
  expect(page.headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self'; /);
  expect(page.headers.get('content-security-policy')).not.toContain('unsafe');
  expect((await fetch(server.url, { headers: { 'if-none-match': page.headers.get('etag') } })).status).toBe(304);
  expect((await fetch(`${server.url}/?file=api.ts`)).status).toBe(404);
});

test('the assets are built into a folder', () => {
  const folder = mkdtempSync(join(tmpdir(), 'p8-console-'));
  buildConsole(folder);
  expect(readdirSync(join(folder, 'console-assets'))).toEqual(['icon.svg', 'index.html', 'main.css', 'main.js']);
  rmSync(folder, { recursive: true });
});

test("a step's input is shown without header values, and only to those who may read run and definition", async () => {
  const rest = { url: `${shop.url}/orders/{{run.id}}`, headers: { 'x-token': 'private' }, query: { a: null } };
  const steps = [
    { id: 'get', rest },
    { id: 'count', needs: ['get'], sql: "select {{run.id}}::int as n, '5%' as share" },
    {
      id: 'each',
      needs: ['get'],
      matrix: { rows: '{{run.list}}', template: { workflow: 'inner', input: { n: '{{item.n}}' } } },
    },
    { id: 'never', needs: ['count', 'each'], when: 'false', fail: 'no' },
  ];
  const name = await workflowOf(server, steps);
  const { id } = await ann.run(name, { id: 7, list: [{ n: 1 }, { n: 2 }] });
  const read = async (path, user = ann) => (await user.get(`/v1/runs/${id}/${path}`)).body;

  expect((await read('graph')).steps.map(({ needs }) => needs)).toEqual([[], ['get'], ['get'], ['count', 'each']]);
  expect((await read('steps/get')).input).toEqual({
    method: 'GET',
    url: `${shop.url}/orders/7`,
    headers: { 'x-token': '(hidden)' },
    query: { a: null },
  });
  expect((await read('steps/count')).input).toEqual({ statement: expect.stringMatching(/\$1.*'5%'/), values: [7] });
  expect(await read('steps/each?index=1')).toMatchObject({
    input: { n: 2 },
    children: [{ workflow: 'inner', status: 'succeeded' }],
  });
  expect(await read('steps/never')).toMatchObject({ input: null, note: 'the step has not run' });
  for (const path of ['steps/each?index=2', 'steps/get?index=0', 'steps/other'])
    expect((await read(path)).status).toBe(404);
  for (const user of [await server.user('acme', 'bob'), await server.user('other', 'sam', ['admin'])]) {
    for (const path of ['graph', 'steps/get']) expect((await read(path, user)).status).toBe(404);
  }

  await server.apply({ kind: 'workflow', name, steps: steps.slice(0, 1) });
  expect(await read('steps/get')).toMatchObject({ input: null, note: expect.stringContaining('may not read') });
  expect((await read('steps/get', await server.user('acme', 'olga', ['operator', 'admin']))).input.method).toBe('GET');
});

describe.skipIf(!executablePath)('in Chromium', () => {
  let browser;
  let page;
  let faults;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  });
  afterAll(() => browser?.close());
  beforeEach(async () => {
    faults = [];
    page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('dialog', (dialog) => (dialog.type() === 'confirm' ? dialog.accept() : faults.push(dialog.message())));
    await page.exposeFunction('violated', (directive) => faults.push(directive));
    await page.addInitScript(
      "addEventListener('securitypolicyviolation', (event) => violated(event.violatedDirective))",
    );
    await page.goto(consoleLink(ann));
  });
  afterEach(async () => {
    expect(await page.locator('#injected, body img, body script').count()).toBe(0);
    expect(faults).toEqual([]);
    await page.close();
  });

  const named = (role, name) => page.getByRole(role, { name, exact: true });
  const open = (place) => page.goto(`${server.url}/#/${place}`);
  const shows = (locator, text) => eventually(async () => expect(await locator.innerText()).toContain(text));

  test('a link signs in for the tab and leaves no key in the address; a wrong key is refused', async () => {
    await page.getByText('ann · acme').waitFor();
    expect(page.url()).toBe(`${server.url}/#/runs`);
    await page.reload();
    await named('button', 'Sign out').click();
    await page.getByLabel('Key').fill('wrong');
    await page.keyboard.press('Enter');
    await shows(page.getByRole('alert'), 'key');
    await page.getByLabel('Key').fill(` ${ann.key} `);
    await page.keyboard.press('Enter');
    await named('heading', 'Runs').waitFor();
  });

  test.each(['/prod', '/prod/'])('it works under the prefix %s', async (prefix) => {
    await page.route('**/*', async (route) => {
      const url = route.request().url();
      if (!url.startsWith(`${server.url}/prod`)) return route.abort();
      await route.fulfill({ response: await route.fetch({ url: url.replace(/\/prod\/?/, '/') }) });
    });
    await page.goto(`${server.url}${prefix}#key=${ann.key}`);
    await page.getByText('ann · acme').waitFor();
    await page.unrouteAll({ behavior: 'ignoreErrors' });
  });

  test('a run is started, watched, approved and signalled', async () => {
    scripts({ Clerk: [{ calls: [cancelOrder(2)] }, { text: HOSTILE }] });
    const name = await workflowOf(server, [
      { id: 'ask', agent: 'Clerk', input: 'Cancel {{run.order}} {{run.note}}' },
      { id: 'confirm', needs: ['ask'], signal: true },
    ]);
    await page.reload();
    await named('button', 'Start a run').click();
    await named('region', 'Start a run').getByRole('combobox').selectOption(name);
    await page.getByLabel('Input, as JSON').fill('{"order": ');
    await named('button', 'Start').click();
    await shows(page.getByRole('alert'), 'not valid JSON');
    await page.getByLabel('Input, as JSON').fill(`{"order": ${LONG}, "note": "${HOSTILE}"}`);
    await page.keyboard.press('Control+Enter');

    await named('link', 'ask, waiting').waitFor();
    await shows(named('region', 'Step'), `Cancel ${LONG} ${HOSTILE}`);
    expect(shopCalls()).toEqual([]);
    await named('button', 'Approve').click();
    await named('link', 'confirm, waiting').waitFor();
    expect(shopCalls()).toEqual(['DELETE /orders/2']);

    await named('link', 'Approvals').click();
    await named('heading', 'Approvals').waitFor();
    await page.getByLabel('Value, as JSON').fill(`{"id": ${LONG}}`);
    await named('button', 'Send signal').click();
    await page.getByText('Nothing waits').waitFor();
    await page.goBack();
    await named('link', 'confirm, succeeded').waitFor();
    await shows(named('region', 'Step'), `"id": ${LONG}`);
    await page.getByText('Messages and tool calls').click();
    await shows(page.getByRole('log'), 'shop__cancelOrder');
  });

  test('an approver sees the marks that would reorder what they are asked about', async () => {
    const name = await workflowOf(server, [{ id: 'pay', signal: true, input: { account: '12\u202e43' } }]);
    const { id } = (await ann.post(`/v1/workflows/${name}/runs`, {})).body;
    await open(`runs/${id}`);
    await shows(named('region', 'Approval of pay'), '"account": "12\\u202e43"');
    await ann.post(`/v1/runs/${id}/cancel`);
  });

  test('a failed run is retried, and then cancelled', async () => {
    given.serve = () => ({ status: 400, json: { why: HOSTILE } });
    const name = await workflowOf(server, [
      { id: 'get', rest: { url: shop.url } },
      { id: 'rest', needs: ['get'], timer: '1h' },
    ]);
    const { id } = await ann.run(name);
    await open('runs?status=failed');
    await named('link', name).click();
    await shows(named('region', 'Step').getByRole('alert'), HOSTILE);
    given.serve = () => ({ json: {} });
    await named('button', 'Retry').click();
    await named('link', 'rest, waiting').waitFor();
    await named('button', 'Cancel run').click();
    await named('link', 'rest, cancelled').waitFor();
    expect((await ann.finished(id)).status).toBe('cancelled');
  });

  test("an admin follows a matrix's item to its child run, and signals a colleague's run", async () => {
    const name = await workflowOf(server, [
      { id: 'each', matrix: { rows: '{{run.list}}', template: { workflow: 'inner' } } },
      { id: 'confirm', needs: ['each'], signal: true },
    ]);
    const { id } = await ann.start(name, { list: ['first', 'second'] });
    await page.goto(consoleLink(await server.user('acme', 'ada', ['admin'])));
    await page.getByText('ada · acme').waitFor();
    await open(`runs/${id}`);
    await named('button', 'Send signal').click();
    await named('link', 'confirm, succeeded').waitFor();
    await named('link', 'each, succeeded').click();
    await page.getByText('1: second').click();
    await named('link', 'inner').click();
    await named('link', 'one, succeeded').waitFor();
  });

  test('a run of 1,000 steps is walked by keyboard', async () => {
    const chain = Array.from({ length: 1000 }, (_, n) => ({ id: `s${n}`, timer: '1h', needs: n ? [`s${n - 1}`] : [] }));
    const { id } = await ann.start(await workflowOf(server, chain));
    await untilStep(ann, id, 's0', 'waiting');
    await open(`runs/${id}?step=s998`);
    await page.locator('.timeline [aria-current=true]').press('ArrowDown');
    await named('heading', 's999').waitFor();
    await shows(page.locator('[aria-label=Graph]'), 'The 60 steps nearest to s999, of 1000');
  });

  test('a chat takes no question, and invites none, until its history is there', async () => {
    const { open: release, opened } = gate();
    await page.route('**/ag-ui', (route) => opened.then(() => route.continue()));
    await page.evaluate(() => {
      const look = () => (globalThis.invited ||= document.querySelector('.hint, .chat [type=submit]:enabled') !== null);
      new MutationObserver(look).observe(document.body, { childList: true, subtree: true, attributes: true });
    });
    await open('chat/Lead');
    await page.getByText('Working…').waitFor();
    expect(await page.evaluate('invited')).toBe(false);
    release();
    await page.getByText('Ask Lead something').waitFor();
    expect(await page.evaluate('invited')).toBe(true);
  });

  test('a chat streams calls and delegates, takes an approval, and is there after a reload', async () => {
    const { open: release, opened } = gate();
    given.serve = () => opened.then(() => ({ json: { note: HOSTILE } }));
    scripts({
      Lead: [{ text: 'Asking the clerk.', calls: [delegate('Clerk', 'Cancel it')] }, { text: `All done ${HOSTILE}` }],
      Clerk: [{ calls: [getOrder(1)] }, { calls: [cancelOrder(1)] }],
    });
    await open('chat/Lead');
    await page.getByText('Ask Lead something').waitFor();
    await page.getByLabel('Message').fill(`Please ${HOSTILE}`);
    await page.keyboard.press('Enter');
    const log = page.getByRole('log');
    await shows(log.locator('.delegate'), 'shop__getOrder running');
    await shows(log, 'Asking the clerk.');
    release();
    await named('button', 'Approve').click();
    await shows(log, `All done ${HOSTILE}`);
    expect(shopCalls()).toEqual(['GET /orders/1', 'DELETE /orders/1']);

    await page.reload();
    await shows(log, `Please ${HOSTILE}`);
    await log.getByText('shop__getOrder').click();
    await shows(log.locator('.delegate').first(), HOSTILE);
    await open('definitions/agent/Lead');
    await shows(page.getByRole('table'), 'Lead\topenai-chat:scripted\t2');
  });

  test('P8QL gives tables and drawings, on a narrow screen too', async () => {
    await ann.post('/v1/entities/Part/records', [{ name: 'wheel', within: HOSTILE }, { name: HOSTILE }]);
    await page.setViewportSize({ width: 360, height: 700 });
    await open('query');
    async function run(query) {
      await page.getByLabel('Query').fill(query);
      await named('button', 'Run').click();
    }
    await run(`select ${LONG} as id`);
    await named('cell', LONG).waitFor();
    await run('LOOKUP two words');
    await shows(page.getByRole('alert'), 'needs quotes');
    await run('GRAPH "wheel"');
    await named('region', 'Graph').getByRole('link', { name: HOSTILE }).press('Enter');
    await named('cell', 'wheel').waitFor();
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  });
});
