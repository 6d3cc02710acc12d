import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { testDatabase } from './database.ts';
import { clientFor } from './server.ts';

const P8 = 'packages/cli/main.ts';

const running = new Set();
const folders = [];

/** Ends every process and removes every folder that this file made. For `afterAll`. */
export async function cleanUp() {
  await Promise.all([...running].map((started) => started.kill('SIGKILL')));
  for (const folder of folders.splice(0)) rmSync(folder, { recursive: true, force: true });
}

export function scratchFolder() {
  folders.push(mkdtempSync(join(tmpdir(), 'p8-test-')));
  return folders.at(-1);
}

/** Starts one of the project's scripts. It inherits no settings, so a developer's own keys never reach it. */
export function launch(script, args = [], { env = {}, cwd = scratchFolder() } = {}) {
  const file = fileURLToPath(new URL(`../../${script}`, import.meta.url));
  const child = spawn(process.execPath, [file, ...args], { cwd, env });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  const ended = once(child, 'close').then(([code]) => {
    running.delete(started);
    return { code, ...output };
  });

  const started = {
    ended,
    stdin: child.stdin,
    /** The match, once standard output has one. Throws if the process ends first. */
    async printed(pattern) {
      while (!pattern.test(output.stdout)) {
        if (!running.has(started)) throw new Error(`it ended without ${pattern}:\n${output.stdout}${output.stderr}`);
        await Promise.race([once(child.stdout, 'data'), ended]);
      }
      return pattern.exec(output.stdout);
    },
    kill(signal) {
      child.kill(signal);
      return ended;
    },
  };
  running.add(started);
  return started;
}

/** Runs a `p8` command to its end: `{code, stdout, stderr}`. */
export function p8(args, options?) {
  return launch(P8, args, options).ended;
}

/** The environment that gives a process a fresh database and a data folder. */
export async function freshData() {
  const { url, dataDir } = await testDatabase();
  return url ? { DATABASE_URL: url, P8_DATA: scratchFolder() } : { P8_DATA: dataDir };
}

/** A real `p8 dev` once it serves, which is also a client for its operator. */
export async function startDev({ P8_DATA, ...env }) {
  const started = launch(P8, ['dev', '--port', '0', '--data', P8_DATA, '--json'], { env });
  const [firstLine] = await started.printed(/^{"url".*\n/);
  return { ...clientFor(JSON.parse(firstLine)), ...started };
}
