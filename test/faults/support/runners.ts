import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { bundleToOneFile } from '../../../bench/support/one-file.ts';

export class RunnerDied extends Error {}

/** Runner processes, from one bundle so that they start fast. Only processes that were started here are ever signalled. */
export async function prepareRunners(env) {
  const folder = mkdtempSync(join(tmpdir(), 'p8-runner-'));
  const outfile = join(folder, 'runner.mjs');
  await bundleToOneFile(new URL('runner-process.ts', import.meta.url), outfile);

  const alive = new Map();
  /** The service's replies that a runner has handed to the database, whether or not they were accepted. */
  const reported = new Set();
  /** What the runners that have ended logged. */
  const logs = [];

  async function start() {
    const child = fork(outfile, { env, execArgv: ['--no-warnings'], stdio: ['ignore', 'ignore', 'pipe', 'ipc'] });
    const exited = Promise.all([text(child.stderr), once(child, 'exit')]).then(([log, [, signal]]) => {
      alive.delete(child.pid);
      logs.push(...log.split('\n').filter(Boolean));
      return signal === 'SIGKILL' ? new RunnerDied() : new Error(`a runner crashed by itself:\n${log}`);
    });
    let answer;
    const nextAnswer = () =>
      new Promise((resolve, reject) => {
        answer = resolve;
        exited.then(reject, reject);
      });
    child.on('message', ({ results, response }) => {
      for (const reply of results ?? []) reported.add(reply);
      if (!results) answer(response);
    });

    const runner = {
      busy: false,
      frozen: false,
      /** One invocation. Rejects with `RunnerDied` if the process is killed. */
      handler(event) {
        runner.busy = true;
        // A send fails only when the process has gone, which the answer reports.
        child.send(event, () => {});
        return nextAnswer().finally(() => {
          runner.busy = false;
        });
      },
      freeze(frozen) {
        runner.frozen = frozen;
        child.kill(frozen ? 'SIGSTOP' : 'SIGCONT');
      },
      kill() {
        child.kill('SIGKILL');
        return exited;
      },
    };
    alive.set(child.pid, runner);
    await nextAnswer();
    return runner;
  }

  const killAll = () => Promise.all([...alive.values()].map((runner) => runner.kill()));
  return {
    start,
    reported,
    logs,
    killAll,
    all: () => [...alive.values()],
    /** The runner that made this rest call. */
    behind: ({ headers }) => alive.get(Number(headers['x-runner'])),
    close: () => killAll().then(() => rmSync(folder, { recursive: true })),
  };
}
