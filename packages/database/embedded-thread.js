// The thread that holds PGlite. It is JavaScript so that it has the same name in a checkout and in the package.
import { parentPort, workerData } from 'node:worker_threads';
import { PGlite } from '@electric-sql/pglite';
import { pg_trgm } from '@electric-sql/pglite/contrib/pg_trgm';
import { vector } from '@electric-sql/pglite-pgvector';

// PGlite preloads extensions side by side, and about one start in three then crashes on a call into pg_trgm.
// Without preloading, Postgres loads each one on first use.
/** @type {import('@electric-sql/pglite').Extension} */
const noPreloading = {
  name: 'no preloading',
  setup: async (_, options) => ({ emscriptenOpts: { ...options, noWasmDecoding: true } }),
};

const database = await PGlite.create({
  dataDir: workerData.dataDir,
  extensions: { vector, pg_trgm, noPreloading },
  // -F turns fsync off.
  startParams: PGlite.defaultStartParams.filter((parameter) => parameter !== '-F'),
});

/** @type {(value: string) => string} */
const unchanged = (value) => value;
/** @type {(converters: object) => Record<number, typeof unchanged>} */
const asText = (converters) => Object.fromEntries(Object.keys(converters).map((type) => [type, unchanged]));
const options = { parsers: asText(database.parsers), serializers: asText(database.serializers) };

/** @type {string | undefined} */
let currentLogin;

/** @type {(request: import('./embedded.ts').ThreadRequest) => Promise<unknown>} */
async function serve(request) {
  if (request.action === 'close') return database.close();
  if (request.login !== currentLogin) {
    await database.exec(`set session authorization ${request.login}; set timezone = 'UTC'`);
    currentLogin = request.login;
  }
  if (request.action === 'script') return void (await database.exec(request.sql));
  const { rows, fields } = await database.query(request.sql, request.parameters, options);
  // After a crash inside an extension, PGlite answers every query with nothing rather than with an error.
  if (fields.length === 0 && /^select (?!from )/.test(request.sql)) throw new Error('it gave no reply');
  return rows;
}

parentPort?.on('message', (request) =>
  serve(request).then(
    (rows) => parentPort?.postMessage({ rows }),
    ({ message, code }) => parentPort?.postMessage({ error: { message, code } }),
  ),
);
parentPort?.postMessage({});
