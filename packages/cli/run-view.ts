import type { Run } from '../api/routes/runs.ts';
import { writeJson } from '../values/json.ts';
import { shorten } from '../values/text.ts';
import { showLiveLines } from './live-lines.ts';
import { callApi } from './remote.ts';
import type { ServerAddress } from './server-file.ts';
import { hint } from './spelling.ts';
import { oneLine, print, readable } from './terminal.ts';
import { howToAnswer, waitingIn } from './waiting.ts';

type Step = Run['steps'][number];

/** How long a step that has ended may go unprinted. The end of the run itself is seen at once. */
const POLL_SECONDS = 0.5;
const PREVIEW_CHARACTERS = 90;
const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
/** A matrix of signals may have thousands waiting. */
const MOST_HINTS = 5;

export function describeStep({ id, status, attempts, result, error }: Step, { steps }: Run): string {
  const width = Math.max(...steps.map((step) => step.id.length));
  const tries = attempts > 1 ? `(${attempts} attempts) ` : '';
  const detail = status === 'succeeded' ? shorten(writeJson(result), PREVIEW_CHARACTERS) : oneLine(error ?? '');
  return `  ${id.padEnd(width)}  ${status.padEnd(9)}  ${tries}${detail}`.trimEnd();
}

function endOf({ finished_at }: Step): number {
  return finished_at ? Date.parse(finished_at) : Number.MAX_SAFE_INTEGER;
}

export function describeRun({ id, workflow, version }: Run): string {
  return `Run ${id} of ${workflow}, version ${version}`;
}

export function describeOutcome({ id, status, output, error, compensation }: Run): string {
  if (status === 'succeeded') return `The run succeeded. Output:\n${readable(output)}`;
  if (status === 'running' || status === 'waiting') return `The run is ${status}. To look again: ${hint(`show ${id}`)}`;
  const ending = status === 'failed' ? `The run failed: ${error}` : 'The run was cancelled.';
  if (compensation !== 'none') return `${ending}\nCompensation: ${compensation}`;
  return status === 'failed' ? `${ending}\nTo go on from the failed step: ${hint(`retry ${id}`)}` : ending;
}

/** Follows a run to its end, and gives `seen` each state on the way. */
export async function followRun(server: ServerAddress, started: Run, seen?: (run: Run) => Promise<void>): Promise<Run> {
  let run = started;
  await seen?.(run);
  while (run.status === 'running' || run.status === 'waiting' || run.compensation === 'running') {
    run = await callApi<Run>(server, 'GET', ['runs', run.id], { query: { wait: seen ? POLL_SECONDS : 20 } });
    await seen?.(run);
  }
  return run;
}

/** Prints each step as it ends or begins to wait, and then how the run ended. A terminal also shows the steps under way. */
export async function printProgress(server: ServerAddress, started: Run): Promise<Run> {
  const printed = new Map<string, Step['status']>();
  let latest = started;
  print(describeRun(started));
  const live = showLiveLines(process.stdout, (frame) => describeUnfinished(latest, frame));
  const ended = await followRun(server, started, async (run) => {
    const moved = run.steps
      .filter(({ id, status }) => status !== 'pending' && status !== 'running' && printed.get(id) !== status)
      .sort((a, b) => endOf(a) - endOf(b));
    const hints = moved.some(({ status }) => status === 'waiting') ? await describeWaiting(server, run) : [];
    latest = run;
    if (moved.length > 0) live.clear();
    for (const step of moved) printed.set(step.id, step.status);
    for (const line of [...moved.map((step) => describeStep(step, run)), ...hints]) print(line);
  }).finally(live.stop);
  print(describeOutcome(ended));
  return ended;
}

async function describeWaiting(server: ServerAddress, { id }: Run): Promise<string[]> {
  return (await waitingIn(server, id)).slice(0, MOST_HINTS).map(howToAnswer);
}

function describeUnfinished(run: Run, frame: number): string[] {
  const spinner = SPINNER[frame % SPINNER.length];
  const running = run.steps.filter(({ status }) => status === 'running');
  const ended = run.steps.filter(({ status }) => !['pending', 'running', 'waiting'].includes(status));
  return [
    ...running.map((step) => `${spinner}${describeStep(step, run).slice(1)}  ${timeSince(step.started_at)}`),
    `${spinner} ${ended.length} of ${run.steps.length} steps ended, ${timeSince(run.created_at)}`,
  ];
}

function timeSince(time: string | null): string {
  return time ? `${Math.max(0, Math.floor((Date.now() - Date.parse(time)) / 1000))} s` : '';
}
