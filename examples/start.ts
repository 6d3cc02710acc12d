// What `npm start` runs: a server with the example applied, and one run of its workflow.
import type { Run } from '../packages/api/routes/runs.ts';
import { DEFAULT_DATA_FOLDER, DEFAULT_PORT } from '../packages/cli/defaults.ts';
import { reportFailure } from '../packages/cli/exit.ts';
import { type LocalServer, startLocalServer } from '../packages/cli/local-server.ts';
import { callApi } from '../packages/cli/remote.ts';
import { printProgress } from '../packages/cli/run-view.ts';
import { closeOnSignal, consoleLink, onPortOrAny, readPort } from '../packages/cli/serving.ts';
import { print } from '../packages/cli/terminal.ts';
import { writeJson } from '../packages/values/json.ts';
import { setUpRoastery } from './roastery/set-up.ts';

const { env } = process;

function startServer(): Promise<LocalServer> {
  const dataDir = env.P8_DATA || DEFAULT_DATA_FOLDER;
  const start = (port: number) => startLocalServer({ port, dataDir, databaseUrl: env.DATABASE_URL, env });
  return env.PORT ? start(readPort(env.PORT, 'PORT')) : onPortOrAny(DEFAULT_PORT, start);
}

async function showExample(server: LocalServer): Promise<void> {
  const { shopUrl, model, workflow, input } = await setUpRoastery(server, { env, usualPort: true });
  print(`Harbour Roastery answers a complaint. Its documents are in examples/roastery, and its shop is at ${shopUrl}.`);
  print(
    model === 'scripted'
      ? 'Model: scripted, a stand-in that follows fixed rules. Set OPENAI_API_KEY or ANTHROPIC_API_KEY for a real one.\n'
      : `Model: ${model}\n`,
  );

  const body = writeJson({ input });
  const run = await printProgress(
    server,
    await callApi<Run>(server, 'POST', ['workflows', workflow, 'runs'], { body }),
  );

  print(`
Try next, in another terminal in this folder:
  npm run -s p8 -- run ${workflow} ticket=T-1002
  npm run -s p8 -- ask Shopkeeper "How much HUILA-250 is left?"
  npm run -s p8 -- show ${run.id}
  curl -H "Authorization: Bearer ${server.key}" ${server.url}/v1/runs

Open the console: ${consoleLink(server)}
Serving on ${server.url}. Ctrl-C stops it.`);
}

try {
  print('Starting the server…');
  const starting = startServer();
  closeOnSignal(starting);
  await showExample(await starting);
} catch (error) {
  reportFailure(error, {});
  process.exit();
}
