// Applying 10,000 tools, and searching them. The tools and their vectors are synthetic, and no model call is timed.
import { setTimeout as sleep } from 'node:timers/promises';
import { startScriptedModel } from '../examples/scripted-model.ts';
import { expectCount, median, milliseconds } from './support/measure.ts';
import { seededRandom } from './support/records.ts';
import { startBenchServer } from './support/server.ts';

const TOOLS = Number(process.env.TOOLS ?? 10_000);
const DIMENSIONS = 1536;
const ROUNDS = 50;
const VERBS = ['get', 'list', 'find', 'update', 'create'];

const random = seededRandom(1);
const someVector = (): number[] => Array.from({ length: DIMENSIONS }, () => Number((random() - 0.5).toFixed(4)));

function pathOf(n: number): [string, object] {
  const verb = VERBS[n % VERBS.length];
  const parameters = [
    { name: 'pageSize', in: 'query', schema: { type: 'integer' } },
    { name: 'status', in: 'query', schema: { enum: ['open', 'closed', `state${n % 100}`] } },
  ];
  const summary = `Will ${verb} the records of kind${n % 500} in region${n % 37}, newest first.`;
  return [`/${n}`, { get: { operationId: `${verb}Thing${n}`, summary, parameters, responses: {} } }];
}

const scripted = await startScriptedModel(
  () => ({}),
  async (texts) => texts.map(someVector),
);
const server = await startBenchServer();
const database = server.engine.database.as(server.userId);

async function time(what: string, routine: string, args: Record<string, unknown>, rows: number): Promise<void> {
  const times: number[] = [];
  const once = async (): Promise<void> => expectCount(what, (await database.call<[]>(routine, args)).length, rows);
  for (let round = 0; round < ROUNDS; round++) times.push(await milliseconds(once));
  console.log(`${what}: ${median(times).toFixed(1)} ms`);
}

try {
  const paths = Object.fromEntries(Array.from({ length: TOOLS }, (_, n) => pathOf(n)));
  const openapi = { openapi: '3.0.3', info: { title: 'Many', version: '1' }, paths };
  const applied = await milliseconds(() =>
    server.apply({ kind: 'toolserver', name: 'many', base_url: scripted.url, openapi }),
  );
  console.log(`apply: ${(applied / 1000).toFixed(1)} s`);

  const rare = { agent: 'General', question: 'kind7 in region3' };
  await time('help, rare words', 'help', rare, 8);
  await time('help, with words that every tool has', 'help', { ...rare, question: 'find open records of kind7' }, 8);
  const agent = { name: 'General', tools: [] };
  await time('activate', 'find_functions', { agent, names: ['getThing5'] }, 1);
  await time('activate, misspelt', 'find_functions', { agent, names: ['getThnig5'] }, 1);

  const model = {
    name: 'vectors',
    api: 'openai-embeddings',
    model: 'm',
    base_url: scripted.url,
    dimensions: DIMENSIONS,
  };
  await server.apply({ kind: 'model', ...model });
  const embedded = async (): Promise<number> =>
    Number((await server.admin('select count(*) from p8_core.topic_vectors'))[0]?.count);
  for (let waited = 0; waited < 120 && (await embedded()) < TOOLS; waited++) await sleep(1000);
  expectCount('vectors', await embedded(), TOOLS);
  await time('help, rare words and meaning', 'help', { ...rare, embedding: { model, vector: someVector() } }, 8);
} finally {
  await server.close();
  await scripted.close();
}
