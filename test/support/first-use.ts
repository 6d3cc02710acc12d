// CommonJS packages that are loaded on first use, for the test of the bundler.
export const loaders = {
  yaml: () => import('yaml'),
  undici: () => import('undici'),
  'ajv-formats': () => import('ajv-formats'),
};
