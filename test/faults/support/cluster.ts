import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { listenOnLoopback } from '../../../packages/cli/serving.ts';

const NOBODY = 65_534;

/** A Postgres server on loopback that no other test uses, so that it can be restarted. */
export async function startCluster(binaries) {
  const folder = mkdtempSync(join(tmpdir(), 'p8-cluster-'));
  // Postgres refuses to run as root.
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (user.uid) chownSync(folder, NOBODY, NOBODY);
  const run = (program, ...args) =>
    promisify(execFile)(join(binaries, program), [...args, '--pgdata=data'], { ...user, cwd: folder, env: {} });

  const password = randomUUID();
  writeFileSync(join(folder, 'password'), password, { mode: 0o644 });
  const settings = ['--encoding=UTF8', '--locale=C.UTF-8', '--no-sync'];
  await run('initdb', '--username=postgres', '--pwfile=password', '--auth=scram-sha-256', ...settings);

  const placeholder = await listenOnLoopback(0, () => new Response());
  const { port } = new URL(placeholder.url);
  await placeholder.close();
  const options = `-c listen_addresses=127.0.0.1 -c port=${port} -c unix_socket_directories='' -c max_connections=200`;
  const start = () => run('pg_ctl', 'start', '--log=log', `--options=${options}`);
  const stop = (mode) => run('pg_ctl', 'stop', `--mode=${mode}`);
  await start();

  return {
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    log: join(folder, 'log'),
    /** `fast` rolls back what is open. `immediate` is a crash, and recovers from the write-ahead log. */
    restart: (mode) => stop(mode).then(start),
    close: () => stop('immediate').finally(() => rmSync(folder, { recursive: true })),
  };
}
