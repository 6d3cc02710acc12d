import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { version } from '../package.json';
import { runInput } from '../packages/cli/run-input.ts';
import { listenOnLoopback } from '../packages/cli/serving.ts';
import { writeJson } from '../packages/values/json.ts';
import { describeOnPostgres } from './support/database.ts';
import { cleanUp, freshData, p8, scratchFolder, startDev } from './support/process.ts';
import { startServer } from './support/server.ts';
import { startSqs } from './support/sqs.ts';

let server;

const cli = (args, cwd?) => p8(args, { cwd, env: { P8_URL: server.url, P8_KEY: server.key } });
const workflow = (name) => `kind: workflow\nname: ${name}\nsteps:\n  - id: one\n    sql: select 1\n`;

function folderWith(files) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

beforeAll(async () => {
  server = await startServer();
  await server.apply(`
kind: workflow
name: echo
steps:
  - {id: first, sql: select 1 as one}
  - {id: second, needs: [first], sql: select 2 as two}
output: '{{run.value}}'
---
kind: workflow
name: broken
steps: [{id: quotient, sql: select 1 / 0}]
---
kind: workflow
name: gated
steps: [{id: gate, signal: true}]
---
kind: agent
name: Note
description: A note.
properties: {name: {type: string}}
`);
});

afterAll(async () => {
  await cleanUp();
  await server.close();
});

describe('apply', () => {
  test('takes a folder of files as people save them, and a dry run stores nothing', async () => {
    const folder = folderWith({
      'a.yaml': `\uFEFF${workflow('a').replaceAll('\n', '\r\n')}`,
      'b.yml': `%YAML 1.2\n---\n${workflow('b').trimEnd()}`,
      'blank.yaml': '# nothing yet',
      'more/c.json': JSON.stringify(
        [{ kind: 'workflow', name: 'c', steps: [{ id: 'one', sql: 'select 1' }] }],
        null,
        '\t',
      ),
      'notes.txt': 'not: [yaml',
      '.p8/server.json': '{}',
    });
    const rows = (word) => ['a', 'b', 'c'].map((name) => `workflow  ${name}  v1  ${word}\n`).join('');
    expect(await cli(['apply', '.', '--dry-run'], folder)).toEqual({
      code: 0,
      stdout: rows('would change'),
      stderr: '',
    });
    expect((await cli(['apply', '.'], folder)).stdout).toBe(rows('changed'));
    expect((await cli(['apply', '.'], folder)).stdout).toBe(rows('unchanged'));
  });

  test('names the file and line of a fault, and applies none of the files', async () => {
    const folder = folderWith({ 'a.yaml': workflow('good'), 'b.yaml': `${workflow('bad')}    neds: []\n` });
    const { code, stdout, stderr } = await cli(['apply', '.', '--json'], folder);
    expect(code).toBe(1);
    expect(stderr).toMatch(/^b\.yaml:6: .*neds/m);
    expect(JSON.parse(stdout).issues).toMatchObject([{ file: 'b.yaml', line: 6 }]);
    expect((await server.get('/v1/definitions/workflow/good')).status).toBe(404);
  });

  test('shows a warning at its place', async () => {
    const folder = folderWith({
      'a.yaml': workflow('a'),
      'b.yaml': workflow('early').replace('1', '* from entities.later'),
    });
    expect(await cli(['apply', '.'], folder)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/^warning: b\.yaml:\d/),
    });
  });
});

describe('run', () => {
  test('prints each step and the output', async () => {
    const { code, stdout } = await cli(
      ['run', 'echo', '--input', '@in.json'],
      folderWith({ 'in.json': '{"value": 9007199254740993}' }),
    );
    expect(code).toBe(0);
    expect(stdout.split('\n').slice(1)).toEqual([
      '  first   succeeded  [{"one":1}]',
      '  second  succeeded  [{"two":2}]',
      'The run succeeded. Output:',
      '9007199254740993',
      '',
    ]);
  });

  test('reads key=value as JSON where no digit is lost, and otherwise as text', () => {
    const pairs = ['a=1', 'b=007', 'c=1.10', 'd=true', 'e=x=y', 'f="1"', 'g=[1]', 'h=', 'i=9007199254740993'];
    expect(writeJson(runInput(pairs, '{"a": 0, "z": 0}'))).toBe(
      '{"a":1,"z":0,"b":"007","c":"1.10","d":true,"e":"x=y","f":"1","g":[1],"h":"","i":9007199254740993}',
    );
  });

  test('keeps control characters from the terminal, and --json keeps their value', async () => {
    const value = '\u001b]0;title\u0007\u009b2J\r\u202e';
    const { id } = await server.run('echo', { value });
    expect((await cli(['show', id])).stdout).toContain('\\u001b]0;title\\u0007\\u009b2J\\u000d\\u202e');
    const { stdout } = await cli(['show', id, '--json']);
    expect(stdout).toMatch(/^[ -~]+\n$/);
    expect(JSON.parse(stdout).output).toBe(value);
  });

  test('exits with 1 when the run fails, and says how to retry', async () => {
    const { code, stdout } = await cli(['run', 'broken']);
    expect(code).toBe(1);
    const [, id] = /p8 retry (\S+)/.exec(stdout);
    expect(await cli(['retry', id])).toMatchObject({ code: 1, stdout: expect.stringContaining('division by zero') });
    expect((await cli(['runs', '--status', 'failed'])).stdout).toMatch(new RegExp(`^${id}  broken +failed`, 'm'));
  });

  test('a run that is left going can be signalled or cancelled', async () => {
    const { id } = JSON.parse((await cli(['run', 'gated', '--no-wait', '--json'])).stdout);
    await cli(['signal', id, 'gate', '{"ok": true}']);
    expect((await server.finished(id)).steps[0].result).toEqual({ ok: true });
    const other = await server.start('gated');
    expect(await cli(['cancel', other.id])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('was cancelled'),
    });
  });
});

test('a table lines up what it prints, and cuts no character in half', async () => {
  const query = `select * from (values (e'a\\n\\n\\n b', 1), (chr(27), 2)) as t (x, n)`;
  expect((await cli(['query', query])).stdout).toBe('x       n\na b     1\n\\u001b  2\n');
  expect((await cli(['query', "select repeat('😀', 50) as x"])).stdout).toBe(`x\n${'😀'.repeat(39)}…\n`);
});

test('--version prints the version', async () => {
  expect(await p8(['--version'])).toEqual({ code: 0, stdout: `${version}\n`, stderr: '' });
});

test('init overwrites nothing, and warns of a .gitignore that lets the keys through', async () => {
  const cwd = folderWith({ '.gitignore': 'dist\n', 'tasks.csv': 'mine' });
  const { stdout, stderr } = await p8(['init', '--json'], { cwd });
  expect(JSON.parse(stdout)).toEqual({
    kept: ['.gitignore', 'tasks.csv'],
    created: expect.arrayContaining(['definitions/task.yaml']),
  });
  expect(readFileSync(join(cwd, 'tasks.csv'), 'utf8')).toBe('mine');
  expect(stderr).toContain('add .p8/ to .gitignore');
});

test('load saves records, and names the file that it refuses', async () => {
  const folder = folderWith({ 'notes.json': '\uFEFF[{"name": "a"}, {"name": "b"}]' });
  expect((await cli(['load', 'Note', 'notes.json'], folder)).stdout).toBe('Saved 2 Note records.\n');
  const refused = await cli(['load', 'Note', 'bad.json'], folderWith({ 'bad.json': '[{"name": 1}]' }));
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/from bad\.json\nline 1: name: /) });
});

test('user add prints a key, which P8_KEY uses with the server found above the working folder', async () => {
  const { stdout: key, stderr } = await cli(['user', 'add', 'ada', '--tenant', 'acme', '--roles', 'viewer,worker']);
  expect(stderr).toContain('Added ada to acme as viewer, worker.');
  const folder = folderWith({
    '.p8/server.json': JSON.stringify({ url: server.url, key: server.key }),
    'deep/file': '',
  });
  expect((await p8(['runs'], { cwd: join(folder, 'deep'), env: { P8_KEY: key } })).stdout).toBe('No runs.\n');
});

test('dev with P8_QUEUE_URL sends steps through that queue', async () => {
  const sqs = await startSqs();
  onTestFinished(sqs.close);
  const sent = [];
  const relayed = await listenOnLoopback(0, async (request) => {
    sent.push(request.headers.get('x-amz-target'));
    const { method, headers, signal } = request;
    return fetch(sqs.env.AWS_ENDPOINT_URL, { method, headers, signal, body: await request.text() });
  });
  onTestFinished(relayed.close);
  const aws = { ...sqs.env, AWS_ENDPOINT_URL: relayed.url, AWS_EC2_METADATA_DISABLED: 'true' };
  const dev = await startDev({ ...(await freshData()), ...aws, P8_QUEUE_URL: sqs.queueUrl });

  await dev.apply({ kind: 'workflow', name: 'ping', steps: [{ id: 'ping', rest: { url: `${dev.url}/health` } }] });
  expect((await dev.run('ping')).steps).toMatchObject([{ result: { status: 'ok' } }]);
  expect(sent).toEqual(expect.arrayContaining(['AmazonSQS.SendMessageBatch', 'AmazonSQS.ReceiveMessage']));
  expect((await dev.kill('SIGTERM')).code).toBe(0);
});

describe('an error says what to do next', () => {
  test.each([
    [['rn'], 2, /Did you mean run/],
    [['run', 'echo', 'value'], 1, /not of the form key=value/],
    [['apply', 'missing.yaml'], 1, /there is no file missing.yaml/],
    [['runs'], 3, /start one with "p8 dev"/],
    [['dev', '--port', 'http'], 1, /--port must be a number/],
    [['dev', '--definitions', 'missing'], 1, /there is no folder missing/],
    [['migrate'], 1, /set DATABASE_URL/],
  ])('%j', async (args, code, message) => {
    expect(await p8(args)).toEqual({ code, stdout: '', stderr: expect.stringMatching(message) });
  });

  test.each([
    [{ npm_command: 'exec' }, '"npx p8 dev"'],
    [
      { npm_command: 'run', npm_package_name: 'percolate-serverless', npm_package_json: '/package.json' },
      'run -s p8 -- dev"',
    ],
    [
      { npm_command: 'run', npm_package_name: 'percolate-serverless', npm_package_json: '/my code/package.json' },
      `"npm --prefix '/my code' run -s p8 -- dev"`,
    ],
  ])('spelt as it is typed under %j', async (env, spelt) => {
    expect((await p8(['runs'], { env })).stderr).toContain(spelt);
  });

  test('also as JSON, for wrong usage', async () => {
    const { code, stdout } = await p8(['run', '--json']);
    expect([code, JSON.parse(stdout)]).toEqual([2, { error: "missing required argument 'workflow'", issues: [] }]);
  });

  test('when P8_URL is some other server, which never gets the local key', async () => {
    const keys = [];
    const other = await listenOnLoopback(0, (request) => {
      keys.push(request.headers.get('authorization'));
      return new Response('<html>');
    });
    const cwd = folderWith({ '.p8/server.json': JSON.stringify({ url: server.url, key: server.key }) });
    expect((await p8(['runs'], { cwd, env: { P8_URL: other.url } })).stderr).toContain('set P8_KEY');
    const given = await p8(['runs'], { cwd, env: { P8_URL: other.url, P8_KEY: 'given' } }).finally(other.close);
    expect(given).toMatchObject({ code: 3, stderr: expect.stringContaining('check P8_URL') });
    expect(keys).toEqual(['Bearer given']);
  });
});

describeOnPostgres('migrate', () => {
  test('applies what the database lacks', async () => {
    await server.admin(`delete from p8_core.migrations where name = 'routines'`);
    const migrated = await p8(['migrate', '--json'], { env: { DATABASE_URL: server.databaseUrl } });
    expect(migrated).toEqual({ code: 0, stdout: '{"applied":["routines"]}\n', stderr: '' });
  });
});
