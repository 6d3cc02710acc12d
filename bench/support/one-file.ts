import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

/** Bundles a Node program, so that it starts fast. */
export async function bundleToOneFile(entry: URL, outfile: string, { minify = false } = {}): Promise<void> {
  await build({
    entryPoints: [fileURLToPath(entry)],
    outfile,
    bundle: true,
    minify,
    platform: 'node',
    format: 'esm',
    mainFields: ['module', 'main'],
    banner: { js: `const require = process.getBuiltinModule('module').createRequire(import.meta.url);` },
  });
}
