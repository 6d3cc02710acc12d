// Fails if dist imports what package.json does not declare. An install can hide that, when something else brings it in.
import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { build } from 'esbuild';
import { parseJson } from '../packages/values/json.ts';

type Manifest = Record<'dependencies' | 'peerDependencies', Record<string, string>>;
const { dependencies, peerDependencies } = parseJson(readFileSync('package.json', 'utf8')) as Manifest;

const files = readdirSync('dist', { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.js'));
const { metafile } = await build({
  entryPoints: files.map((file) => `dist/${file}`),
  outdir: 'unwritten',
  write: false,
  format: 'esm',
  metafile: true,
});

for (const { entryPoint = '', imports } of Object.values(metafile.outputs)) {
  const declared = entryPoint.startsWith('dist/infra/') ? { ...dependencies, ...peerDependencies } : dependencies;
  for (const { path } of imports) {
    const name = /^(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? path;
    if (path.startsWith('.') || isBuiltin(path) || name in declared) continue;
    console.error(`${entryPoint} imports ${name}, which is not among the dependencies`);
    process.exitCode = 1;
  }
}
