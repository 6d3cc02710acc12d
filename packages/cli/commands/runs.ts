import type { Run } from '../../api/routes/runs.ts';
import { writeJson } from '../../values/json.ts';
import { EXIT } from '../exit.ts';
import { callApi, findServer } from '../remote.ts';
import { jsonArgument, runInput } from '../run-input.ts';
import { describeOutcome, describeRun, describeStep, followRun, printProgress } from '../run-view.ts';
import type { ServerAddress } from '../server-file.ts';
import { hint } from '../spelling.ts';
import { type Format, printJson, report, warn } from '../terminal.ts';

interface Following extends Format {
  wait: boolean;
}

export async function run(
  workflow: string,
  pairs: string[],
  options: Following & { input?: string; idempotencyKey?: string },
): Promise<void> {
  const body = writeJson({ input: runInput(pairs, options.input) });
  const headers = { 'idempotency-key': options.idempotencyKey };
  const server = findServer();
  await follow(server, await callApi(server, 'POST', ['workflows', workflow, 'runs'], { headers, body }), options);
}

export async function retry(id: string, options: Following): Promise<void> {
  const server = findServer();
  await follow(server, await callApi(server, 'POST', ['runs', id, 'retry']), options);
}

export async function show(id: string, format: Format): Promise<void> {
  printRun(await callApi(findServer(), 'GET', ['runs', id]), format);
}

export async function cancel(id: string, format: Format): Promise<void> {
  printRun(await callApi(findServer(), 'POST', ['runs', id, 'cancel']), format);
}

export async function signal(
  id: string,
  step: string,
  value: string | undefined,
  { index, ...format }: Format & { index?: string },
): Promise<void> {
  const body = writeJson(jsonArgument(value ?? '{}', "the signal's value"));
  report(
    format,
    await callApi(findServer(), 'POST', ['runs', id, 'signals', step], { body, query: { index } }),
    `Signalled ${step}.`,
  );
}

async function follow(server: ServerAddress, started: Run, { wait, json }: Following): Promise<void> {
  let run = started;
  process.once('SIGINT', () => {
    // Last of all, once the live lines are off the screen.
    process.once('exit', () =>
      warn(`The run goes on. To look again: ${hint(`show ${run.id}`)}\nTo stop it: ${hint(`cancel ${run.id}`)}`),
    );
    process.exit(EXIT.interrupted);
  });
  if (!wait) printRun(run, { json });
  else if (json) {
    run = await followRun(server, started);
    printJson(run);
  } else run = await printProgress(server, started);
  if (run.status === 'failed' || run.status === 'cancelled') process.exitCode = EXIT.failed;
}

function printRun(run: Run, format: Format): void {
  const steps = run.steps.map((step) => describeStep(step, run));
  report(format, run, [describeRun(run), ...steps, describeOutcome(run)].join('\n'));
}
