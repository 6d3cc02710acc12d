// The manual's examples, on one server and in order: its documents first, since its steps and queries use them.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { describeOnPostgres } from './support/database.ts';
import { openapi, operation } from './support/discovery.ts';
import { ask, embedded, save } from './support/embeddings.ts';
import { startService } from './support/http-service.ts';
import { anchorsOf, blocks, pages, relativeLinksOf, spans, textOf } from './support/manual.ts';
import { startReferenceServer } from './support/mcp.ts';
import { startServer } from './support/server.ts';
import { urlWith } from './support/urls.ts';

const LANGUAGES_NOT_RUN = {
  sh: 'These install, serve and deploy. The queries in them are run.',
  ts: "Parts of a reader's program, with its variables.",
  text: 'Output, or the language of another product.',
  mermaid: 'A diagram.',
};

/** By page and the start of the example's text. */
const NOT_RUN = [
  ['docs/api.md', '{\n  "type": "about:blank"', 'A reply.'],
  ['docs/approvals.md', '{\n  "run"', 'A reply.'],
  ['docs/graph.md', '{\n  "entity"', 'A reply.'],
  ['docs/loading.md', '{ "saved"', 'A reply.'],
  ['docs/p8ql.md', '{\n  "mode"', 'A reply.'],
  ['docs/definitions.md', '# yaml-language-server', 'A comment for an editor.'],
  ['docs/approvals.md', 'select p8.approve(run_id', '`run_id` stands for a run that waits.'],
  ['docs/workflows.md', 'select * from p8.matrix_results(', 'Part of a step that follows a matrix.'],
  ['docs/outbound.md', 'select distinct key_id', "For the database's admin, whom steps and logins cannot be."],
];

const isListed = (example, [page, start]) => example.page === page && example.text.startsWith(start);
const examples = [
  ...blocks.filter(({ language }) => !(language in LANGUAGES_NOT_RUN)),
  ...spans.filter(({ text }) => /^select /.test(text)),
];

function kindOf(example) {
  const { page, language, text } = example;
  if (NOT_RUN.some((entry) => isListed(example, entry))) return 'listed';
  if (language === 'yaml' && /^kind:/m.test(text)) return 'documents';
  if (['yaml', 'json'].includes(language) && /^(- id:|\[\s*\{ "id")/.test(text)) return 'steps';
  if (language === 'yaml' && /^\w+: \{ type:/.test(text)) return 'properties';
  if (language === 'sql' && page === 'docs/sql.md') return /link_login|share_table/.test(text) ? 'admin' : 'login';
  if (language === 'sql' && text.includes('{{')) return 'statement';
  if (language === 'sql' || language === 'inline') return 'select';
  return 'unknown';
}

/** Rows for `test.for`. It throws on none, so that a pattern that stops matching is noticed. */
function cases(list) {
  if (list.length === 0) throw new Error('the manual has no such example');
  return list.map((example) => [example.name, example]);
}
const ofKind = (kind) => cases(examples.filter((example) => kindOf(example) === kind));

const INPUT = { ticket: 'T-1', order: 7, amount: 5, question: 'late delivery', name: 'Demo', due: '2027-01-31' };
const parameter = (name, place, schema) => ({ name, in: place, required: place === 'path', schema });
const SHOP = openapi({
  '/orders': { get: operation('listOrders', 'List', { parameters: [parameter('customerId', 'query', {})] }) },
  '/orders/{id}': { get: operation('getOrder', 'Read', { parameters: [parameter('id', 'path', {})] }) },
});
const PETS = openapi({
  '/pets': { get: operation('findPetsByStatus', 'Find', { parameters: [parameter('status', 'query', {})] }) },
});

let server, model, service, mcp;

beforeAll(async () => {
  model = await startScriptedModel(({ system }) =>
    system.includes('Classifier') ? { answer: { verdict: 'URGENT' } } : { answer: { name: 'An answer' } },
  );
  service = await startService(({ path }) => ({ json: path === '/openapi.json' ? PETS : { next: service.url } }));
  mcp = await startReferenceServer();
  const secrets = ['OPS', 'SHOP_TOKEN', 'PETS_TOKEN', 'DOCS_TOKEN'].map((name) => [`P8_SECRET_${name}`, 'made-up']);
  server = await startServer({ env: Object.fromEntries(secrets) });

  const text = { type: 'string' };
  const agent = (name, properties?) => ({ kind: 'agent', name, description: `You are ${name}.`, properties });
  const chat = (name) => ({ kind: 'model', name, api: 'openai-chat', model: 'scripted', base_url: model.url });
  await server.apply([
    { ...chat('cheap'), default: true },
    chat('fast'),
    { kind: 'toolserver', name: 'shop', openapi: SHOP, base_url: service.url },
    { kind: 'workflow', name: 'digest', steps: [{ id: 'one', sql: 'select 1' }] },
    agent('Ticket', { name: text, status: text, message: { ...text, 'x-embed': true } }),
    agent('Classifier', { verdict: text }),
    agent('Article', { name: text }),
    agent('EvalScore', { evaluation: text, passed: { type: 'boolean' } }),
    agent('Researcher'),
  ]);
  await save(server, 'Ticket', [{ name: 'T-1', status: 'open', message: 'A late delivery' }]);
});
afterAll(() => Promise.all([server, model, service, mcp].map((part) => part?.close())));

/** Points every address in an example at a server of the test's own. */
const onLoopback = (text) => text.replace(/(?<=mcp: )\S+/g, mcp.url).replace(/https:\/\/[\w.-]+/g, service.url);

async function apply(documents) {
  const local = documents.map((document) =>
    document.kind === 'model' ? { ...document, base_url: model.url } : document,
  );
  const { warnings } = await server.apply(local);
  // The reference MCP server has a tool that is left out.
  expect(warnings.filter(({ field }) => field !== 'mcp')).toEqual([]);
  for (const { kind, name } of documents) {
    if (kind === 'workflow') expect(await server.run(name, INPUT)).toMatchObject({ status: 'succeeded', error: null });
  }
}

describe('documents', () => {
  test.for(ofKind('documents'))('%s', async ([, { text }]) => {
    const documents = parseAllDocuments(onLoopback(text)).map((document) => document.toJS());
    // As written, for the product's own reader of YAML.
    expect((await server.post('/v1/definitions?dry_run=true', onLoopback(text))).body).toHaveProperty('items');
    await apply(documents);
  });

  test.for(ofKind('properties'))('%s', ([, { text }]) =>
    apply([{ kind: 'agent', name: 'Fragment', description: 'A fragment.', properties: parse(text) }]),
  );
});

describe('steps', () => {
  beforeAll(async () => {
    await save(server, 'Note', [{ text: 'Late', order_no: 7 }]);
    await embedded(server, 'Ticket');
  });

  test.for(ofKind('steps'))('%s', ([, { text }]) => {
    const steps = parse(onLoopback(text));
    const missing = steps.flatMap(({ needs = [] }) => needs).filter((id) => !steps.some((step) => step.id === id));
    const earlier = missing.map((id) => ({ id, rest: service.url }));
    return apply([{ kind: 'workflow', name: 'fragment', steps: [...earlier, ...steps] }]);
  });

  test.for(ofKind('statement'))('%s', ([, { text: statement }]) =>
    apply([{ kind: 'workflow', name: 'fragment', steps: [{ id: 'write', sql: { statement, write: true } }] }]),
  );
});

describe('queries', () => {
  const MODE = /^(FUZZY LOOKUP|LOOKUP|GRAPH|RELEVANCE|PATH|TEXT|SEMANTIC|SEARCH|SCHEMA) \S/;
  const errorTable = textOf('docs/p8ql.md').split('| Query | Error |')[1].split('\n\n')[0];
  const mistakes = [...errorTable.matchAll(/^\| `(.+?)` \| `(.+?)…?` \|$/gm)].map(([, name, error]) => ({
    name,
    error,
  }));
  const inline = spans.filter(({ text }) => MODE.test(text) && !mistakes.some(({ name }) => name === text));
  const inCommands = blocks.flatMap(({ page, text }) =>
    [...text.matchAll(/p8 query (["'])(.+)\1/g)].map(([, , query]) => ({ name: `${page}: ${query}`, text: query })),
  );

  /** A summary of syntax becomes the query that has every optional part. */
  const filledIn = (text) =>
    text
      .replace(/, …|[[\]]/g, '')
      .replace(/ n\b/g, ' 2')
      .replace('FROM Entity', 'FROM Ticket')
      .replace('USING model', 'USING small')
      .replace('"facet"', '"relations"');

  test.for(cases(inline))('%s', async ([, { text }]) => {
    expect((await ask(server, filledIn(text))).rows).toBeInstanceOf(Array);
  });

  test.for([...cases(inCommands), ...ofKind('select')])('%s', async ([, { text }]) => {
    expect((await ask(server, text)).rows).toBeInstanceOf(Array);
  });

  test.for(cases(mistakes))('%s is refused in the words that are given', async ([query, { error }]) => {
    const { status, body } = await server.post('/v1/query', { query });
    expect([status, body.detail]).toEqual([400, expect.stringContaining(error)]);
  });
});

describeOnPostgres('the SQL interface', () => {
  // Roles belong to the whole server, so the login's name has to be new.
  const login = `reports_${randomBytes(6).toString('hex')}`;
  const statementsOf = (text) =>
    text
      .replace(/--.*/g, '')
      .split(/;|\\gset/)
      .filter((statement) => statement.trim());

  beforeAll(async () => {
    await server.user('acme', 'alice');
    await server.admin('create schema shop');
    for (const table of ['orders', 'products']) await server.admin(`create table shop.${table} (id int)`);
  });

  test.for(ofKind('admin'))('%s', async ([, { text }]) => {
    for (const statement of statementsOf(text.replace(/reports|…/g, login))) {
      await expect(server.admin(statement)).resolves.toBeDefined();
    }
  });

  test.for(ofKind('login'))('%s', async ([, { text }], { onTestFinished }) => {
    const client = new pg.Client(urlWith(server.databaseUrl, { user: login, password: login }));
    await client.connect();
    onTestFinished(() => client.end());
    await client.query(`select p8.save_records('Ticket', '[{"name": "T-1", "message": "Late"}]')`);
    const variables = {};
    for (const statement of statementsOf(text)) {
      const { rows } = await client.query(statement.replace(/:'(\w+)'/g, (_, name) => `'${variables[name]}'`));
      expect(rows).toHaveLength(1);
      if (statement.trim().startsWith('call')) expect(rows[0]).toMatchObject({ status: 'succeeded' });
      Object.assign(variables, rows[0]);
    }
  });
});

describe('the pages', () => {
  test('every example is run, or listed with the reason', () => {
    expect(examples.filter((example) => kindOf(example) === 'unknown').map(({ name }) => name)).toEqual([]);
    expect(NOT_RUN.filter((entry) => examples.filter((example) => isListed(example, entry)).length !== 1)).toEqual([]);
  });

  test.for(pages)('the links of %s resolve', (page) => {
    const broken = relativeLinksOf(page).filter((link) => {
      const [path, anchor] = link.split('#');
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  test('the README links to every page', () => {
    const links = relativeLinksOf('README.md');
    expect(pages.filter((page) => !links.includes(page))).toEqual(['README.md']);
  });

  test('api.md lists exactly the routes that are served', async () => {
    const { paths } = (await server.get('/openapi.json')).body;
    const served = Object.keys(paths).flatMap((path) =>
      Object.keys(paths[path]).map((method) => `${method.toUpperCase()} ${path}`),
    );
    const listed = spans.filter(({ page, text }) => page === 'docs/api.md' && /^[A-Z]+ \/v1\//.test(text));
    expect(listed.map(({ text }) => text).sort()).toEqual(served.sort());
  });

  test('permissions.md gives each built-in role its permissions', async () => {
    const rows = [...textOf('docs/permissions.md').matchAll(/^\| `(\w+)` \| (.+?) \|/gm)];
    const listed = rows.map(([, name, cell]) => [name, cell.match(/[\w.]+/g).sort()]);
    const served = (await server.get('/v1/roles')).body.items.map(({ name, permissions }) => [
      name,
      permissions.sort(),
    ]);
    expect(Object.fromEntries(listed)).toEqual(Object.fromEntries(served));
  });
});
