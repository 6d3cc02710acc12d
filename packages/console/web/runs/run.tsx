import type { VNode } from 'preact';
import { call, path } from '../api.ts';
import { Approvals, Signal } from '../approvals.tsx';
import { RunTranscript } from '../chat/transcript.tsx';
import { useAction, useList, useReply } from '../hooks.ts';
import { Fold, Problem, Shown, Status, Value } from '../parts.tsx';
import type { Approval, Run, Step, StepShape } from '../shapes.ts';
import { elapsed, moment } from '../time.ts';
import { Dag } from './dag.tsx';
import { StepPanel } from './step.tsx';
import { Timeline } from './timeline.tsx';

function isLive(run?: Run): boolean {
  return run !== undefined && (run.finished_at === null || run.compensation === 'running');
}

/** The step that a reader most likely came for. */
function mostTelling(steps: Step[]): Step | undefined {
  const [first] = ['failed', 'waiting', 'running'].flatMap(
    (wanted) => steps.find(({ status }) => status === wanted) ?? [],
  );
  return first ?? steps.findLast(({ status }) => status === 'succeeded') ?? steps[0];
}

export function RunPage({ id, stepId }: { id: string; stepId?: string }): VNode {
  const loaded = useReply<Run>(path`runs/${id}`, {
    refresh: (run) => isLive(run) && (run?.status === 'waiting' ? 2 : 1),
  });
  const graph = useReply<{ steps: StepShape[] }>(path`runs/${id}/graph`);
  const live = isLive(loaded.value);
  const approvals = useList<Approval>('approvals', { refresh: () => live && 2, revision: loaded.value?.status });
  const waiting = approvals.value?.filter(({ run, root }) => run === id || root === id) ?? [];
  // An admin may signal a colleague's run, which is not among their own approvals.
  const takesSignal = (step: Step): boolean =>
    step.kind === 'signal' &&
    step.status === 'waiting' &&
    approvals.value !== undefined &&
    !waiting.some((each) => each.run === id && each.step === step.id);
  function reload(): void {
    loaded.reload();
    approvals.reload();
  }
  return (
    <Shown loaded={loaded}>
      {(run) => {
        const step = run.steps.find((each) => each.id === stepId) ?? mostTelling(run.steps);
        return (
          <>
            <Heading run={run} onChange={reload} />
            <Problem error={run.error} />
            <div class="beside">
              <div class="stack">
                <Shown loaded={graph}>{({ steps }) => step && <Dag run={run} shapes={steps} chosen={step.id} />}</Shown>
                <Timeline run={run} chosen={step?.id} />
              </div>
              <div class="stack aside">
                <Approvals items={waiting} reload={reload} />
                {step && (
                  <StepPanel key={step.id} runId={id} step={step}>
                    {takesSignal(step) && (
                      <Signal approval={{ run: id, step: step.id, call: null }} onAnswer={reload} />
                    )}
                  </StepPanel>
                )}
              </div>
              <div class="stack">
                <div class="halves">
                  <Value label="Run input" of={run.input} />
                  <Value label="Run output" of={run.output} />
                </div>
                {run.steps.some(({ kind }) => kind === 'agent') && (
                  <Fold summary="Messages and tool calls">
                    <RunTranscript id={id} revision={run.status} />
                  </Fold>
                )}
              </div>
            </div>
          </>
        );
      }}
    </Shown>
  );
}

function Heading({ run, onChange }: { run: Run; onChange(): void }): VNode {
  const action = useAction();
  const change = (verb: string) => action.on(() => call(path`runs/${run.id}/${verb}`, { body: {} }).then(onChange));
  const cancel = change('cancel');
  return (
    <>
      <div class="row spread">
        <div>
          <div class="row centred">
            <h1>{run.workflow}</h1>
            <span role="status">
              <Status is={run.status} />
            </span>
          </div>
          <p class="quiet">
            {run.kind === 'workflow' ? (
              <a href={path`#/definitions/workflow/${run.workflow}?version=${run.version}`}>Version {run.version}</a>
            ) : (
              run.kind
            )}
            {` · ${moment(run.created_at)} · ${elapsed(run.created_at, run.finished_at)} · `}
            {run.compensation !== 'none' && `undoing: ${run.compensation} · `}
            {run.parent && (
              <>
                <a href={path`#/runs/${run.parent}`}>Parent run</a>
                {' · '}
              </>
            )}
            <code>{run.id}</code>
          </p>
        </div>
        {run.finished_at === null && (
          <button type="button" onClick={(event) => confirm('Cancel this run? It cannot be resumed.') && cancel(event)}>
            Cancel run
          </button>
        )}
        {run.status === 'failed' && run.compensation === 'none' && !run.parent && (
          <button type="button" class="primary" onClick={change('retry')}>
            Retry
          </button>
        )}
      </div>
      <Problem error={action.error} />
    </>
  );
}
