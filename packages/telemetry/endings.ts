// Runs and steps outlast processes, and many never leave Postgres, so they are reported from their rows once a run ends.
import { errorType, isLogged, log } from '../values/log.ts';
import { isMeasuring, measure } from './metrics.ts';
import { derivedContext, isTracing, recordSpan } from './spans.ts';

/** Runs that end within this time share a round trip. */
const GATHER_MS = 1000;
const RUNS_PER_CALL = 100;
const STEP_SPANS_PER_RUN = 2000;

interface Source {
  call<Result>(routine: string, args: { runIds: string[]; steps: number }): Promise<Result>;
}

interface Stored {
  /** With the root's id, these give the ids of its span and of its parent. */
  key: string;
  parent_key: string | null;
  name: string;
  kind: string;
  status: string;
  start: number;
  end: number;
}

/** What `p8_core.ended_runs` gives. */
interface EndedRun extends Stored {
  root_id: string;
  tenant_id: string;
  version: number;
  failed_step: string | null;
  steps: (Stored & { item: number | null; attempts: number })[];
}

const unreported = new Map<Source, string[]>();
let timer: NodeJS.Timeout | undefined;
let reporting = Promise.resolve();

/** Costs nothing unless something would be reported, and never waits. */
export function noteEndings(database: Source, runIds: string[]): void {
  if (runIds.length === 0 || !(isTracing() || isMeasuring() || isLogged('warn'))) return;
  const waiting = unreported.getOrInsert(database, []);
  for (const runId of runIds) waiting.push(runId);
  timer ??= setTimeout(reportEndings, GATHER_MS).unref();
}

/** One call at a time, so that it takes at most one connection from the runs. It never rejects. */
export function reportEndings(): Promise<void> {
  clearTimeout(timer);
  timer = undefined;
  for (const [database, waiting] of unreported) {
    while (waiting.length > 0) {
      const args = { runIds: waiting.splice(-RUNS_PER_CALL), steps: isTracing() ? STEP_SPANS_PER_RUN : 0 };
      reporting = reporting
        .then(async () => (await database.call<EndedRun[]>('ended_runs', args)).forEach(report))
        .catch((error) => log('warn', 'ended runs not reported', { error_type: errorType(error) }));
    }
  }
  unreported.clear();
  return reporting;
}

function report(run: EndedRun): void {
  const { key: run_id, root_id, tenant_id, name, status, failed_step: step } = run;
  const failed = status === 'failed';
  measure('RunsEnded');
  measure('RunsFailed', Number(failed));
  const fields = { run_id, root_id, tenant_id, workflow: name, status, ms: Math.round(run.end - run.start) };
  if (failed) log('warn', 'run failed', { ...fields, step });
  else log('info', 'run ended', fields);
  if (isTracing()) recordSpans(run);
}

function recordSpans(run: EndedRun): void {
  const record = (name: string, { key, parent_key, status, start, end }: Stored, attributes: object): void =>
    recordSpan({
      ...derivedContext(run.root_id, key),
      parentId: parent_key ? derivedContext(run.root_id, parent_key).spanId : undefined,
      name,
      start,
      end,
      attributes: {
        'p8.run.id': run.key,
        'p8.status': status,
        'error.type': status === 'failed' ? 'failure' : undefined,
        ...attributes,
      },
    });

  record(`invoke_workflow ${run.name}`, run, {
    'gen_ai.operation.name': 'invoke_workflow',
    'gen_ai.workflow.name': run.name,
    'p8.run.kind': run.kind,
    'p8.run.version': run.version,
    'p8.tenant.id': run.tenant_id,
  });
  for (const step of run.steps) {
    record(`step ${step.name}`, step, {
      'p8.step.name': step.name,
      'p8.step.kind': step.kind,
      'p8.step.item': step.item ?? undefined,
      'p8.step.attempts': step.attempts,
    });
  }
}
