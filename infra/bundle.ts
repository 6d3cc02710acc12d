import { execFileSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { FunctionKind } from '../functions/resources/logins.ts';
import { buildConsole } from '../packages/console/assets.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Files that a bundled module reads from its own folder, by that module. */
const NEIGHBOURS: Record<string, string> = { 'libpg-query.js': 'libpg-query.wasm' };

const NEVER_DEPLOYED = /^examples\/|node_modules\/@electric-sql\//;

/** Bundles a module of this project into `outdir`, and returns the files that went in. */
export function build(entry: string, outdir: string): string[] {
  const args = [join(ROOT, 'infra', 'build.js'), entry, outdir];
  return execFileSync(process.execPath, args, { cwd: ROOT, encoding: 'utf8' }).split('\n');
}

/** Writes all that one function needs into `folder`. Its handler is `functions/KIND.handler`. */
export function bundle(kind: FunctionKind, folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  const outdir = resolve(folder, 'functions');
  for (const input of build(`./functions/${kind}`, outdir)) {
    if (NEVER_DEPLOYED.test(input))
      throw new Error(`the ${kind} function imports ${input}, which is for local use only`);
    const neighbour = NEIGHBOURS[basename(input)];
    if (neighbour) cpSync(join(ROOT, dirname(input), neighbour), join(outdir, neighbour));
  }
  if (kind === 'api') buildConsole(outdir);
  if (kind === 'migrate') cpSync(join(ROOT, 'migrations'), join(folder, 'migrations'), { recursive: true });
}
