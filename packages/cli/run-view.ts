import type { Run } from '../api/routes/runs.ts';
import { writeJson } from '../values/json.ts';
import { callApi } from './remote.ts';
import type { ServerAddress } from './server-file.ts';
import { oneLine, print, readable } from './terminal.ts';

type Step = Run['steps'][number];

/** How long a step that has ended may go unprinted. The end of the run itself is seen at once. */
const POLL_SECONDS = 0.5;
const PREVIEW_CHARACTERS = 90;

export function describeStep({ id, status, attempts, result, error }: Step, { steps }: Run): string {
  const width = Math.max(...steps.map((step) => step.id.length));
  const tries = attempts > 1 ? `(${attempts} attempts) ` : '';
  const detail = status === 'succeeded' ? preview(writeJson(result)) : oneLine(error ?? '');
  return `  ${id.padEnd(width)}  ${status.padEnd(9)}  ${tries}${detail}`.trimEnd();
}

function endOf({ finished_at }: Step): number {
  return finished_at ? Date.parse(finished_at) : Number.MAX_SAFE_INTEGER;
}

function preview(text: string): string {
  return text.length > PREVIEW_CHARACTERS ? `${text.slice(0, PREVIEW_CHARACTERS - 1).toWellFormed()}…` : text;
}

export function describeRun({ id, workflow, version }: Run): string {
  return `Run ${id} of ${workflow}, version ${version}`;
}

export function describeOutcome({ id, status, output, error, compensation }: Run): string {
  if (status === 'succeeded') return `The run succeeded. Output:\n${readable(output)}`;
  if (status === 'running' || status === 'waiting') return `The run is ${status}. To look again: p8 show ${id}`;
  const ending = status === 'failed' ? `The run failed: ${error}` : 'The run was cancelled.';
  if (compensation !== 'none') return `${ending}\nCompensation: ${compensation}`;
  return status === 'failed' ? `${ending}\nTo go on from the failed step: p8 retry ${id}` : ending;
}

/** Follows a run to its end, and gives `seen` each state on the way. */
export async function followRun(server: ServerAddress, started: Run, seen?: (run: Run) => void): Promise<Run> {
  let run = started;
  seen?.(run);
  while (run.status === 'running' || run.status === 'waiting' || run.compensation === 'running') {
    run = await callApi<Run>(server, 'GET', ['runs', run.id], { query: { wait: seen ? POLL_SECONDS : 20 } });
    seen?.(run);
  }
  return run;
}

/** Prints each step as it ends or begins to wait, and then how the run ended. */
export async function printProgress(server: ServerAddress, started: Run): Promise<Run> {
  const printed = new Map<string, Step['status']>();
  print(describeRun(started));
  const ended = await followRun(server, started, (run) => {
    for (const step of run.steps.toSorted((a, b) => endOf(a) - endOf(b))) {
      if (step.status === 'pending' || step.status === 'running' || printed.get(step.id) === step.status) continue;
      printed.set(step.id, step.status);
      print(describeStep(step, run));
    }
  });
  print(describeOutcome(ended));
  return ended;
}
