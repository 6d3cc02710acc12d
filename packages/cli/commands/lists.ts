import type { RunSummary } from '../../api/routes/runs.ts';
import type { Waiting } from '../../client/shapes.ts';
import { writeJson } from '../../values/json.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, report, table } from '../terminal.ts';

type Options = Format & { limit: string; after?: string; workflow?: string; status?: string };

interface StepOfRun {
  run: string;
  workflow: string;
  step: string;
  index: number | null;
}

export function runs(options: Options): Promise<void> {
  return printPage<RunSummary>('runs', options, {
    RUN: (run) => run.id,
    WORKFLOW: (run) => run.workflow,
    STATUS: (run) => run.status,
    STARTED: (run) => inUtc(run.created_at),
  });
}

export function approvals(options: Options): Promise<void> {
  return printPage<Waiting>('approvals', options, {
    RUN: (waiting) => waiting.run,
    WORKFLOW: (waiting) => waiting.workflow,
    STEP: (waiting) => stepName(waiting) + (waiting.call ? `: ${waiting.tool} (${waiting.call})` : ''),
    EXPIRES: (waiting) => (waiting.expires_at ? inUtc(waiting.expires_at) : 'never'),
    ARGUMENTS: (waiting) => writeJson(waiting.arguments),
  });
}

export function deadLetters(options: Options): Promise<void> {
  type DeadLetter = StepOfRun & { root: string; retryable: boolean; died_at: string; error: string };
  return printPage<DeadLetter>('dead-letters', options, {
    'ROOT RUN': (dead) => dead.root,
    WORKFLOW: (dead) => dead.workflow,
    STEP: stepName,
    DIED: (dead) => inUtc(dead.died_at),
    RETRYABLE: (dead) => (dead.retryable ? 'yes' : 'no'),
    ERROR: (dead) => dead.error,
  });
}

async function printPage<Item>(
  list: string,
  { json, ...query }: Options,
  columns: Record<string, (item: Item) => string>,
): Promise<void> {
  const page = await callApi<{ items: Item[]; next: string | null }>(findServer(), 'GET', [list], { query });
  const rows = page.items.map((item) => Object.values(columns).map((cell) => cell(item)));
  const text = rows.length > 0 ? table([Object.keys(columns), ...rows]) : `No ${list.replace('-', ' ')}.`;
  report({ json }, page, page.next ? `${text}\nFor more, add: --after ${page.next}` : text);
}

function stepName({ step, index }: StepOfRun): string {
  return index === null ? step : `${step}[${index}]`;
}

function inUtc(time: string): string {
  return new Date(time).toISOString();
}
