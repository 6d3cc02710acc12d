import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ASSET_TYPES = {
  'index.html': 'text/html',
  'main.js': 'text/javascript',
  'main.css': 'text/css',
  'icon.svg': 'image/svg+xml',
};

const HERE = fileURLToPath(new URL('.', import.meta.url));
const BUILT = 'console-assets';

/** Each file's text by its name: as built beside this module, or in a checkout as compiled now. */
export function readAssets(): Map<string, string> {
  if (!existsSync(join(HERE, BUILT))) return compile();
  return new Map(Object.keys(ASSET_TYPES).map((name) => [name, readFileSync(join(HERE, BUILT, name), 'utf8')]));
}

/** Writes the assets where a copy of this module that is compiled or bundled into `folder` finds them. */
export function buildConsole(folder: string): void {
  mkdirSync(join(folder, BUILT), { recursive: true });
  for (const [name, text] of readAssets()) writeFileSync(join(folder, BUILT, name), text);
}

function compile(): Map<string, string> {
  // Required in this way, it stays out of the Lambda's bundle.
  const esbuild: typeof import('esbuild') = createRequire(import.meta.url)('esbuild');
  const { outputFiles } = esbuild.buildSync({
    absWorkingDir: join(HERE, 'web'),
    entryPoints: ['main.tsx', 'index.html', 'icon.svg'],
    loader: { '.html': 'copy', '.svg': 'copy' },
    external: ['?file=*'],
    outdir: BUILT,
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    write: false,
  });
  return new Map(outputFiles.map(({ path, text }) => [basename(path), text]));
}
