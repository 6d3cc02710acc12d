import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { build } from '../infra/bundle.ts';

const folder = mkdtempSync(join(tmpdir(), 'p8-bundle-'));
afterAll(() => rmSync(folder, { recursive: true }));

test('a CommonJS package that is loaded on first use has the exports that Node gives it', () => {
  build('./test/support/first-use', folder);
  // Node adds the name module.exports, as a second spelling of default.
  const script = `const { loaders } = await import(process.argv[1]);
    const shape = (module) => Object.entries(module).filter(([name]) => name !== 'module.exports')
      .map(([name, value]) => name + ': ' + typeof value).sort();
    const both = async ([name, load]) => [shape(await load()), shape(await import(name))];
    console.log(JSON.stringify(await Promise.all(Object.entries(loaders).map(both))));`;
  const args = ['--input-type=module', '--eval', script, pathToFileURL(join(folder, 'first-use.mjs')).href];
  const packages = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
  expect(packages).toHaveLength(3);
  for (const [bundled, native] of packages) expect(bundled).toEqual(native);
});

test('the api function starts without Zod', () => {
  build('./functions/api', folder);
  const read = (file) => readFileSync(join(folder, file), 'utf8');
  const filesIn = (file, pattern) => [...read(file).matchAll(pattern)].map(([, name]) => name);
  const reachedBy = (pattern) => {
    const files = new Set(['api.mjs']);
    for (const file of files) for (const name of filesIn(file, pattern)) files.add(name);
    return [...files];
  };
  const holdsZod = (file) => read(file).includes('$ZodType');
  expect(reachedBy(/"\.\/([\w.-]+\.mjs)"/g).some(holdsZod)).toBe(true);
  expect(reachedBy(/(?:from|import) ?"\.\/([\w.-]+\.mjs)"/g).filter(holdsZod)).toEqual([]);
});
