// The project that `p8 init` makes, under a real `p8 dev`, and the examples of `--help` in it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { EXAMPLES } from '../packages/cli/help.ts';
import { cleanUp, freshData, launch, p8, scratchFolder } from './support/process.ts';
import { clientFor } from './support/server.ts';

const MAIN = 'packages/cli/main.ts';
const cwd = scratchFolder();
let env;
let server;

const wordsOf = (line) =>
  line.match(/"[^"]*"|'[^']*'|[^\s"]+("[^"]*")?/g).map((word) => word.replace(/^'(.*)'$|"/g, '$1'));

/** As a shell would run it. */
function type(line) {
  const [command, input] = line.split(' < ');
  const started = launch(MAIN, wordsOf(command), { cwd, env });
  started.stdin.end(input && readFileSync(join(cwd, input)));
  return started;
}

async function expectToWork(examples, run?) {
  for (const example of examples) {
    const { code, stderr } = await type(example.replace('RUN', await run?.())).ended;
    expect(code, `${example}\n${stderr}`).toBe(0);
  }
}

beforeAll(async () => {
  await expectToWork(EXAMPLES.init);
  const data = await freshData();
  env = { P8_DATA: data.P8_DATA };
  const dev = launch(MAIN, ['dev', '--port', '0', '--json'], { cwd, env: data });
  server = clientFor(JSON.parse((await dev.printed(/^{"url".*\n/))[0]));
});

afterAll(cleanUp);

test('the first workflow succeeds straight away, with no model key', async () => {
  const { code, stdout } = await type('run add-task name=First --json').ended;
  expect([code, JSON.parse(stdout).output]).toEqual([0, { task: 'First', open_tasks: 1 }]);
});

test('dev applies a file when it is saved', async () => {
  writeFileSync(join(cwd, 'definitions/new.yaml'), 'kind: workflow\nname: new\nsteps: [{id: one, sql: select 1}]');
  await expect
    .poll(async () => (await server.get('/v1/definitions/workflow/new')).status, { timeout: 30_000 })
    .toBe(200);
});

test('every command has examples', async () => {
  const commands = (await p8(['--help'])).stdout.split('Commands:')[1].match(/(?<=^ {2})[\w-]+/gm);
  expect(Object.keys(EXAMPLES).sort()).toEqual(
    [...commands.filter((name) => !['help', 'user'].includes(name)), 'add'].sort(),
  );
  expect((await p8(['user', 'add', '--help'])).stdout).toContain('Examples:\n  p8 user add ada\n');
});

test.each(['apply', 'load', 'run', 'query', 'runs', 'approvals', 'dead-letters', 'add'])(
  'the examples of %s work',
  (name) => expectToWork(EXAMPLES[name]),
);

test.each(['show', 'signal', 'cancel'])('the examples of %s work on a run that waits', (name) =>
  expectToWork(EXAMPLES[name], async () => (await server.start('close-task', { name: 'First' })).id),
);

test('run says how to answer a step that waits, and Ctrl-C leaves the run going', async () => {
  const following = type('run close-task name=First');
  const [, answer, id] = await following.printed(/To answer: p8 (signal (\S+) confirm)\n/);
  expect(await following.kill('SIGINT')).toMatchObject({ code: 130, stderr: expect.stringContaining(`p8 show ${id}`) });
  await expectToWork([answer]);
  expect((await server.finished(id)).output).toEqual([{ name: 'First', status: 'done' }]);
});

test('the agent names the key that it lacks, and with a model it reads the tasks', async () => {
  expect(await type(EXAMPLES.ask[0]).ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('OPENAI_API_KEY'),
  });

  const replies = [{ calls: [{ name: 'query', arguments: { query: 'SELECT name FROM entities.task' } }] }];
  const model = await startScriptedModel(() => replies.shift() ?? { text: 'Paper.' });
  onTestFinished(model.close);
  await server.apply({
    kind: 'model',
    name: 'scripted',
    api: 'openai-responses',
    model: 'scripted',
    base_url: model.url,
  });
  expect(await type(`${EXAMPLES.ask[1]} --model scripted`).ended).toMatchObject({
    code: 0,
    stdout: 'Paper.\n',
    stderr: expect.stringMatching(/←.*First/),
  });
});
