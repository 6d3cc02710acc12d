// node infra/build.js ENTRY FOLDER: bundles one module, and prints the files that went in.
// It is a process of its own because constructs are made synchronously, and esbuild's plugins are not.
import { relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const [entry = '', outdir] = process.argv.slice(2);

/** What CommonJS dependencies expect to find, in an ES module. */
const COMMONJS_GLOBALS = `const require = process.getBuiltinModule('node:module').createRequire(import.meta.url),
  __dirname = import.meta.dirname;`;

/**
 * Otherwise a module of Node's is still loaded when the code that used it has been shaken out.
 * @type {import('esbuild').Plugin}
 */
const unusedBuiltins = {
  name: 'unused-builtins',
  setup({ onResolve }) {
    onResolve({ filter: /^node:/ }, ({ path }) => ({ path, external: true, sideEffects: false }));
  },
};

/**
 * Translated messages are over half of Zod.
 * @type {import('esbuild').Plugin}
 */
const englishZod = {
  name: 'english-zod',
  setup({ onLoad }) {
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: `export { default as en } from './en.js'` }));
  },
};

/** @param {string} file */
async function isCommonJs(file) {
  const { metafile } = await build({
    entryPoints: [file],
    write: false,
    metafile: true,
    format: 'esm',
    logLevel: 'error',
  });
  return Object.values(metafile.inputs).some(({ format }) => format === 'cjs');
}

/**
 * A file that is split off from a CommonJS package exports only `default`. This gives it the names that Node would.
 * @type {import('esbuild').Plugin}
 */
const namedExports = {
  name: 'named-exports',
  setup({ onResolve, onLoad, resolve: find }) {
    const namespace = 'named-exports';
    onResolve({ filter: /^[^.]/ }, async ({ path, kind, resolveDir, pluginData }) => {
      if (kind !== 'dynamic-import' || pluginData === namespace) return null;
      const found = await find(path, { kind, resolveDir, pluginData: namespace });
      if (!found.path || found.external || !(await isCommonJs(found.path))) return null;
      return { path: relative('.', found.path), namespace };
    });
    onLoad({ filter: /./, namespace }, async ({ path }) => {
      const names = Object.keys(await import(pathToFileURL(path).href)).filter((name) => name !== 'default');
      const named = names
        .map((name) => JSON.stringify(name))
        .map((name, n) => `const _${n} = all[${name}]; export { _${n} as ${name} };`);
      const contents = `const all = require(${JSON.stringify(`./${path}`)}); export default all; ${named.join('')}`;
      return { contents, resolveDir: '.' };
    });
  },
};

/**
 * esbuild makes a file for each set of lazy modules that share some code. When each of ours also imports the entry,
 * which has run by then, what a cold start needs is in a few files rather than dozens.
 * @type {import('esbuild').Plugin}
 */
const fewFilesAtStart = {
  name: 'few-files-at-start',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^\./ }, ({ path, kind, resolveDir }) =>
      kind === 'dynamic-import' && !relative('.', resolveDir).includes('node_modules')
        ? { path: relative('.', resolve(resolveDir, path)), namespace: 'lazy' }
        : undefined,
    );
    onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `import ${JSON.stringify(entry)}; export * from ${JSON.stringify(`./${path}`)}`,
      resolveDir: '.',
    }));
  },
};

const { metafile } = await build({
  entryPoints: [entry],
  outdir,
  bundle: true,
  // What is imported on first use gets a file of its own, which a cold start neither reads nor parses.
  splitting: true,
  platform: 'node',
  target: 'node26',
  format: 'esm',
  outExtension: { '.js': '.mjs' },
  // The AWS SDK can be tree-shaken only through its ES modules.
  mainFields: ['module', 'main'],
  minify: true,
  banner: { js: COMMONJS_GLOBALS },
  plugins: [unusedBuiltins, englishZod, namedExports, fewFilesAtStart],
  metafile: true,
});
console.log(Object.keys(metafile.inputs).join('\n'));
