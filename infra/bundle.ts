import { cpSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type BuildOptions, buildSync } from 'esbuild';
import type { FunctionKind } from '../functions/resources/logins.ts';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** What CommonJS dependencies expect to find, in an ES module. */
const COMMONJS_GLOBALS = `import { createRequire as __createRequire } from 'node:module';
const require = __createRequire(import.meta.url), __dirname = import.meta.dirname;`;

/** Files that a bundled module reads from its own folder, by that module. */
const NEIGHBOURS: Record<string, string> = { 'libpg-query.js': 'libpg-query.wasm' };

const NEVER_DEPLOYED = /^examples\/|node_modules\/@electric-sql\//;

export const BUILD_OPTIONS = {
  absWorkingDir: ROOT,
  bundle: true,
  // What is imported on first use gets a file of its own, which a cold start neither reads nor parses.
  splitting: true,
  platform: 'node',
  target: 'node24',
  format: 'esm',
  outExtension: { '.js': '.mjs' },
  // The AWS SDK can be tree-shaken only through its ES modules.
  mainFields: ['module', 'main'],
  minify: true,
  banner: { js: COMMONJS_GLOBALS },
} satisfies BuildOptions;

/** Writes all that one function needs into `folder`. Its handler is `functions/KIND.handler`. */
export function bundle(kind: FunctionKind, folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  const outdir = resolve(folder, 'functions');
  const { metafile } = buildSync({ ...BUILD_OPTIONS, entryPoints: [`./functions/${kind}`], outdir, metafile: true });
  for (const input of Object.keys(metafile.inputs)) {
    if (NEVER_DEPLOYED.test(input))
      throw new Error(`the ${kind} function imports ${input}, which is for local use only`);
    const neighbour = NEIGHBOURS[basename(input)];
    if (neighbour) cpSync(join(ROOT, dirname(input), neighbour), join(outdir, neighbour));
  }
  if (kind === 'migrate') cpSync(join(ROOT, 'migrations'), join(folder, 'migrations'), { recursive: true });
}
