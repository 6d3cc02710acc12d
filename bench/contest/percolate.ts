// This product, with its default settings.
import { randomBytes } from 'node:crypto';
import { startLocalServer } from '../../packages/cli/local-server.ts';
import { callApi } from '../../packages/cli/remote.ts';
import { connectAdmin } from '../../packages/database/postgres.ts';
import type { StartRequest } from '../../packages/engine/start.ts';
import { writeJson } from '../../packages/values/json.ts';
import { until } from '../support/measure.ts';
import { definitions, shareEffectsTable } from './definitions.ts';
import { host } from './host.ts';
import { INPUT, QUESTION } from './jobs.ts';
import { outputOf } from './load.ts';

host(async ({ databaseUrl, serviceUrl }) => {
  const env = { P8_ENCRYPTION_KEY: randomBytes(32).toString('base64') };
  const server = await startLocalServer({ port: 0, databaseUrl, env });
  const admin = await connectAdmin(databaseUrl);
  await shareEffectsTable(server);
  await callApi(server, 'POST', ['definitions'], { body: writeJson(definitions(serviceUrl)) });
  const { id: userId } = await callApi<{ id: string }>(server, 'GET', ['me']);

  async function run(request: StartRequest): Promise<unknown> {
    return outputOf((await server.engine.run(userId, request, 60, { steps: false })).run);
  }
  const workflow = (name: string) => () => run({ kind: 'workflow', name, input: INPUT });
  const turn = (session: string): Promise<unknown> =>
    run({ kind: 'agent', name: 'Clerk', input: { input: QUESTION, session } });

  return {
    address: { url: server.url, key: server.key },
    jobs: {
      'sql-chain': workflow('sql-chain'),
      'http-chain': workflow('http-chain'),
      'http-fan-out': workflow('http-fan-out'),
      turn,
    },
    async age(session, turns) {
      for (let taken = 0; taken < turns; taken++) await turn(session);
    },
    settle: () =>
      until('summaries', async () => (await admin.query('select from p8_core.open_steps limit 1')).length === 0),
  };
});
