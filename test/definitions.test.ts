import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { ExactNumber, parseJson, writeJson } from '../packages/values/json.ts';
import { startService } from './support/http-service.ts';
import { startServer } from './support/server.ts';

const apiWith = (...operations) => ({
  openapi: '3.1.0',
  info: { title: 'Pets', version: '1' },
  servers: [{ url: 'https://pets.example.com' }],
  paths: Object.fromEntries(operations.map((operationId) => [`/${operationId}`, { get: { operationId } }])),
});

let published = apiWith('list');
const service = await startService(({ path }) => (path === '/openapi.json' ? { json: published } : { status: 404 }));
const server = await startServer();
const member = await server.user('acme', 'mia');
afterAll(() => Promise.all([server.close(), service.close()]));

const post = (documents, query = '') => server.post(`/v1/definitions${query}`, documents);
const read = async (path, client = server) => (await client.get(`/v1/definitions/${path}`)).body;
const versions = async (documents) => (await server.apply(documents)).items.map((item) => [item.version, item.changed]);
const flow = (name, ...steps) => ({
  kind: 'workflow',
  name,
  steps: steps.map((step, n) => ({ id: `s${n}`, ...step })),
});
const chat = (name, more = {}) => ({ kind: 'model', name, api: 'openai-chat', model: 'm', ...more });
const withOutput = (name, yaml) => `kind: workflow\nname: ${name}\nsteps: [{id: a, sql: select 1}]\noutput: ${yaml}\n`;

async function refused(documents) {
  const { status, body } = await post(documents);
  expect(status, writeJson(body)).toBe(400);
  return body.detail;
}

describe('reading', () => {
  test('YAML is read by the 1.2 core schema, and numbers keep their digits', async () => {
    const yaml = '{version: 2023-05-15, country: no, id: 9007199254740993, hex: 0x1F, half: +.5, on: true, 1.10: .inf}';
    await server.apply(`%YAML 1.1\n---\n${withOutput('scalars', yaml)}`);
    const id = new ExactNumber('9007199254740993');
    const expected = { version: '2023-05-15', country: 'no', id, hex: 31, half: 0.5, on: true, '1.10': '.inf' };
    expect((await server.run('scalars')).output).toEqual(expected);
  });

  test('U+0000 and half an emoji are stored as U+FFFD', async () => {
    await server.apply(withOutput('repaired', String.raw`{"k\0": "a\0b\ud83d", spelt: '\u0000'}`));
    expect((await server.run('repaired')).output).toEqual({ 'k\uFFFD': 'a\uFFFDb\uFFFD', spelt: '\\u0000' });
  });

  test('merge keys work, and a written key wins wherever it stands', async () => {
    await server.apply(withOutput('merged', '{a: &a {x: 1, y: 1}, b: &b {y: 2, z: 2}, c: {x: 3, <<: [*a, *b]}}'));
    expect((await read('workflow/merged')).document.output.c).toEqual({ x: 3, y: 1, z: 2 });
  });

  test('any JSON value comes back the same, from YAML or JSON', async () => {
    const values = await fc.sample(fc.jsonValue({ maxDepth: 3, stringUnit: 'grapheme' }), { seed: 7, numRuns: 200 });
    const agent = { kind: 'agent', name: 'Sampled', properties: { a: { type: 'string', 'x-values': values } } };
    expect(await versions(stringify(agent))).toEqual([[1, true]]);
    expect((await read('agent/Sampled')).document).toEqual(parseJson(writeJson(agent)));
    expect(await versions(agent)).toEqual([[1, false]]);
  });

  const yaml =
    '# Limits\nkind: rate_limit\nname: one\nper_second: 1\n---\nkind: rate_limit\nname: two\nper_second: 2\n';
  const both = ['one', 'two'].map((name, n) => ({ scope: undefined, per_second: n + 1, name, kind: 'rate_limit' }));
  test.each([
    ['a BOM and CRLF', `\uFEFF${yaml.replaceAll('\n', '\r\n')}`],
    ['CR alone', yaml.replaceAll('\n', '\r')],
    ['empty documents', `---\n---\n${yaml}...\n---\n`],
    ['a YAML list', stringify(both)],
    ['JSON indented by tabs', JSON.stringify(both, null, '\t')],
    ['JSON files joined', both.map((one) => JSON.stringify(one, null, 2)).join('\n...\n')],
  ])('%s: the same definitions', async (_form, text) => {
    await server.apply(yaml);
    expect(await versions(text)).toEqual([
      [1, false],
      [1, false],
    ]);
  });

  test.each([
    ['kind: agent\nname: a\nname: b', 'line 3: the key "name" is given twice'],
    ['{"kind": "agent",\n"kind": "agent"}', 'line 2: the key "kind" is given twice; put a line with ---'],
    ['kind: agent\nproperties:\n\ta: 1', 'line 3: YAML does not allow tabs'],
    [withOutput('w', '{{run.a}}'), 'line 4: YAML reads {{…}} as a map inside a map; put the whole value in quotes'],
    [withOutput('w', '{{run.a}} and more'), 'line 4: YAML reads {{…}}'],
    [withOutput('w', '{a: Dear {{run.a}}}'), 'line 4: YAML reads {{…}}'],
    [
      'kind: agent\ndescription: Note: this',
      'line 2: check the indentation, and put a value that holds ": " in quotes',
    ],
    ['kind: agent\ndescription: !!binary aGk=', 'line 2: YAML reads a leading ! as a tag'],
    ['a: &a [*a]', 'line 1: no complete value above has the anchor &a'],
    ['```yaml\nkind: agent\n```', 'line 1: remove the Markdown fence'],
    ['// Agents\n{"kind": "agent"}', 'line 1: JSON has no comments'],
    ['kind:\u00A0agent\nname: a', 'line 1: this line holds a no-break space'],
    ['# nothing\n', 'there is no document here'],
    ['just words', 'line 1: a document must be a map'],
  ])('%j is refused', async (text, message) => {
    expect(await refused(text)).toContain(message);
  });

  test('nesting stops at 64 levels, however it is written', async () => {
    const nested = (levels) => `${'['.repeat(levels)}1${']'.repeat(levels)}`;
    expect((await post(withOutput('deep', nested(63)))).status).toBe(200);
    const byAlias = withOutput('deep', `[&a ${nested(40)}, ${nested(40).replace('1', '*a')}]`);
    for (const text of [
      withOutput('deep', nested(64)),
      '['.repeat(1e6),
      '- '.repeat(1e6),
      '{a: '.repeat(1e6),
      byAlias,
    ]) {
      expect(await refused(text)).toContain('nested deeper than the limit of 64');
    }
  });

  test('alias expansion is bounded', async () => {
    const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`);
    expect(await refused(['a0: &a0 x', ...levels].join('\n'))).toContain('aliases expand to more than the limit');
  });
});

describe('faults', () => {
  test('all come at once, each with its line and the nearest name, and nothing is stored', async () => {
    const { body } = await post(`kind: rate_limit
name: sound
per_second: 1
---
kind: agnet
name: a
---
kind: agent
name: Helper
descripton: Hi
---
kind: workflow
name: w
steps:
  - id: one
    agent: Helpr
  - id: two
    agent: Helper
---
kind: workflow
name: v
steps:
  - id: one
    rest: {url: 'https://example.com', metod: GET}
---
{kind: rate_limit, name: sound, per_second: 2}
`);
    expect(body.issues).toEqual([
      { line: 5, field: 'kind', message: expect.stringContaining('did you mean "agent"?') },
      { line: 10, field: 'descripton', message: 'is an unknown key; did you mean "description"?' },
      { line: 16, field: 'steps.0.agent', message: 'there is no agent "Helpr"; did you mean "Helper"?' },
      { line: 24, field: 'steps.0.rest.metod', message: 'is an unknown key; did you mean "method"?' },
      { line: 26, field: 'name', message: 'rate_limit "sound" is also defined at line 2' },
    ]);
    expect((await server.get('/v1/definitions/rate_limit/sound')).status).toBe(404);
  });

  test('at most 50 are listed', async () => {
    const keys = Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [`key${n}`, n]));
    expect((await post(stringify({ kind: 'agent', name: 'a', ...keys }))).body.issues).toHaveLength(50);
  });

  const embedder = chat('vectors', { api: 'openai-embeddings' });
  test.each([
    [{ kind: 'model', name: 'm', api: 'anthropic' }, 'model: is required'],
    [chat('m', { model: 4.5 }), 'model: must be text; put it in quotes'],
    [chat('m', { base_url: 'https://me:secret@example.com' }), 'base_url: must be an http:// or https:// URL with no'],
    [chat('m', { credential_ref: 'sk-abc' }), 'never its value'],
    [chat('m', { dimensions: 3 }), 'dimensions: does not go with the api openai-chat'],
    [[embedder, { kind: 'agent', name: 'a', model: 'vectors' }], 'model "vectors" is not a chat model'],
    [[chat('m'), flow('w', { embed: 'x', model: 'm' })], 'model "m" is not an embedding model'],
    [[{ kind: 'agent', name: 'a' }, flow('w', { save: { entity: 'a', records: [] } })], 'is not an entity'],
    [[chat('m', { default: true }), chat('n', { default: true })], 'model "m" is the default chat model too'],
    [[flow('w', { workflow: 'v' }), flow('v', { workflow: 'w' })], 'steps.0.workflow: this makes a cycle: w → v → w'],
    [{ kind: 'agent', name: 'a', output: 'structured' }, 'output: needs properties'],
    [{ kind: 'toolserver', name: 'a__b', openapi: apiWith('x') }, 'name: must start with a letter'],
    [{ kind: 'toolserver', name: 'gone', openapi: `${service.url}/none` }, 'line 1: openapi: cannot be read'],
    [flow('w', ...Array(1001).fill({ sql: 'select 1' })), 'limit of 1000 steps'],
  ])('case %#: $1', async (documents, message) => {
    expect(await refused(documents)).toContain(message);
  });

  test('a cycle through a stored workflow is refused', async () => {
    await server.apply([flow('outer', { workflow: 'inner' }), flow('inner', { sql: 'select 1' })]);
    expect(await refused(flow('inner', { workflow: 'outer' }))).toContain('inner → outer → inner');
  });
});

describe('versions', () => {
  test('the order of keys changes nothing, and a change makes a version', async () => {
    expect(await versions(withOutput('edited', '{a: 1, b: 2}'))).toEqual([[1, true]]);
    expect(await versions(`# Again\n${withOutput('edited', '{b: 2, a: 1}')}`)).toEqual([[1, false]]);
    expect(await versions(withOutput('edited', '{a: 2}'))).toEqual([[2, true]]);
    expect(await read('workflow/edited')).toMatchObject({ version: 2, versions: [{ version: 2 }, { version: 1 }] });
    expect((await read('workflow/edited?version=1')).document.output).toEqual({ a: 1, b: 2 });
    expect((await server.delete('/v1/definitions/workflow/edited')).status).toBe(204);
    expect(await versions(withOutput('edited', '{a: 2}'))).toEqual([[3, true]]);
  });

  test('a dry run makes the table, types against it and keeps nothing', async () => {
    const agent = { kind: 'agent', name: 'Trial', properties: { name: { type: 'string' } } };
    const { body } = await post([flow('trial', { sql: 'select nam from entities.trial' }), agent], '?dry_run=true');
    expect(body.items.map(({ changed }) => changed)).toEqual([true, true]);
    expect(body.warnings).toEqual([{ line: 1, field: 'steps.0', message: 'column "nam" does not exist' }]);
    expect((await server.get('/v1/definitions/agent/Trial')).status).toBe(404);
    expect(await versions(agent)).toEqual([[1, true]]);
  });

  test('a statement is typed once its table has come', async () => {
    const early = flow('early', { sql: 'select count(*) from entities.late where due < {{run.day}}' });
    expect((await server.apply(early)).warnings[0].message).toContain('"entities.late" does not exist');
    const late = { kind: 'agent', name: 'Late', properties: { due: { type: 'string', format: 'date' } } };
    expect((await server.apply([early, late])).warnings).toEqual([]);
    expect((await server.run('early', { day: '2027-01-01' })).output).toEqual([{ count: 0 }]);
  });

  test('applies at the same time each get a version', async () => {
    const limits = [1, 2, 3, 4, 5, 6].map((per_second) => ({ kind: 'rate_limit', name: 'raced', per_second }));
    const applied = await Promise.all(limits.map(versions));
    expect(applied.map(([[version]]) => version).sort()).toEqual([1, 2, 3, 4, 5, 6]);
  });

  test('of two applies at once that would make a cycle together, one is refused', async () => {
    await server.apply([flow('ping', { sql: 'select 1' }), flow('pong', { sql: 'select 1' })]);
    const replies = await Promise.all([
      post(flow('ping', { workflow: 'pong' })),
      post(flow('pong', { workflow: 'ping' })),
    ]);
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 400]);
  });
});

describe('links', () => {
  const remove = (path) => server.delete(`/v1/definitions/${path}`);

  test('the only model is the default; of several, the one that says so last', async () => {
    await server.apply([chat('first'), { kind: 'agent', name: 'Plain' }]);
    expect((await remove('model/first')).body.detail).toContain('agent "Plain"');
    expect((await server.apply(chat('second'))).warnings[0].message).toContain('until one chat model says default');
    await server.apply(chat('first', { default: true }));
    expect((await server.apply(chat('second', { default: true }))).items).toMatchObject([
      { name: 'second', changed: true },
      { name: 'first', changed: true },
    ]);
    expect((await read('model/first')).document.default).toBe(false);
    expect((await remove('model/second')).status).toBe(409);
    expect((await remove('model/first')).status).toBe(204);
  });

  test('a model in use cannot change its sort', async () => {
    await server.apply([chat('turncoat'), { kind: 'agent', name: 'Loyal', model: 'turncoat' }]);
    expect(await refused(chat('turncoat', { api: 'openai-embeddings' }))).toContain('agent "Loyal" uses it as a chat');
  });

  test('a tool server is read again, and may not drop a tool in use', async () => {
    const pets = { kind: 'toolserver', name: 'pets', openapi: `${service.url}/openapi.json` };
    const vet = (tool) => ({ kind: 'agent', name: 'Vet', tools: [{ server: 'pets', tools: [tool] }] });
    await server.apply([vet('list'), pets]);
    expect(await versions(pets)).toEqual([[1, false]]);
    expect(await refused(vet('lisst'))).toContain('tools.0.tools.0: there is no tool "lisst"; did you mean "list"?');

    published = apiWith('list', 'find');
    expect(await versions(pets)).toEqual([[2, true]]);
    published = apiWith('find');
    expect(await refused(pets)).toContain('agent "Vet" uses it as a source of the tool pets__list');
    await server.apply([pets, vet('pets__find'), flow('finder', { tool: 'find' })]);
    expect((await read('toolserver/pets')).tools).toMatchObject([{ name: 'pets__find' }]);

    const twin = { kind: 'toolserver', name: 'zoo', openapi: apiWith('find') };
    expect(await refused([twin, flow('w', { tool: 'find' })])).toContain('write one of pets__find, zoo__find');
    expect((await remove('toolserver/pets')).body).toMatchObject({
      status: 409,
      detail: expect.stringContaining('agent "Vet", workflow "finder"'),
    });
  });
});

describe('who sees what', () => {
  test('only operators write, and nothing is fetched for anyone else', async () => {
    const fetched = service.requests.length;
    const pets = { kind: 'toolserver', name: 'pets', openapi: `${service.url}/openapi.json` };
    expect((await member.post('/v1/definitions', pets)).status).toBe(403);
    expect((await member.delete('/v1/definitions/workflow/any')).status).toBe(403);
    expect(service.requests).toHaveLength(fetched);
  });

  test('roles hide a definition, and its past versions stay hidden', async () => {
    const secret = flow('secret', { sql: 'select 1' });
    await server.apply({ ...secret, roles: ['admin'] });
    const admin = await server.user('acme', 'ada', ['admin']);
    expect((await read('workflow/secret', admin)).document.roles).toEqual(['admin']);
    expect((await read('workflow/secret', member)).status).toBe(404);
    expect((await member.get('/v1/definitions')).text).not.toContain('secret');
    await server.apply(secret);
    expect((await read('workflow/secret', member)).version).toBe(2);
    expect((await read('workflow/secret?version=1', member)).status).toBe(404);
  });

  test('addresses and credential names are for operators', async () => {
    const hidden = { base_url: 'https://inside.example.com', credential_ref: 'INSIDE' };
    await server.apply([
      chat('guarded', hidden),
      { kind: 'toolserver', name: 'guarded', openapi: apiWith('x'), ...hidden },
    ]);
    for (const path of ['model/guarded', 'toolserver/guarded']) {
      expect((await read(path)).document).toMatchObject(hidden);
      expect(await read(path, member)).toMatchObject({ name: 'guarded', version: 1, document: null });
      expect(writeJson(await read(path, member))).not.toMatch(/inside/i);
    }
  });

  test('lists come in pages', async () => {
    const first = (await server.get('/v1/definitions?limit=3')).body;
    const rest = (await server.get(`/v1/definitions?after=${first.next}`)).body;
    expect({ ...rest, items: [...first.items, ...rest.items] }).toEqual((await server.get('/v1/definitions')).body);
    expect(first.items).toHaveLength(3);
    expect((await read('agents')).detail).toContain('did you mean "agent"?');
  });
});
