import { setTimeout as sleep } from 'node:timers/promises';
import { noteFailedAttempt, tracedAttempt } from '../../telemetry/attempts.ts';
import { Failure, Pause } from '../../values/errors.ts';
import type { Claim, OutboundKind, StepContext, StepHandler } from '../step.ts';
import { failureReport, type Report, releaseReport, successReport } from './report.ts';

const HANDLERS: { [Kind in OutboundKind]: () => Promise<StepHandler<Kind>> } = {
  rest: async () => (await import('../steps/rest.ts')).restStep,
  tool: async () => (await import('../steps/tool.ts')).toolStep,
  p8ql: async () => (await import('../steps/p8ql.ts')).p8qlStep,
  embed: async () => (await import('../steps/embed.ts')).embedStep,
  agent: async () => (await import('../steps/agent.ts')).agentStep,
};
const loaded: Partial<Record<OutboundKind, Promise<unknown>>> = {};

/** The reason for an abort that is not the step's fault: its lease has ended, or the runner is shutting down. */
export class Interruption extends Error {}

/** Makes one attempt, and never throws: whatever happens is in the report. */
export async function attempt(
  claim: Claim,
  context: Omit<StepContext, 'signal'>,
  controller: AbortController,
): Promise<Report> {
  const { signal } = controller;
  let timer: NodeJS.Timeout | undefined;
  try {
    loaded[claim.kind] ??= HANDLERS[claim.kind]();
    const handler = (await loaded[claim.kind]) as StepHandler<OutboundKind>;
    if (claim.delay_seconds > 0) await sleep(claim.delay_seconds * 1000, undefined, { signal });
    signal.throwIfAborted();

    timer = setTimeout(() => {
      controller.abort(new Failure(`timed out after ${claim.timeout_seconds} s`, { retryable: true, uncertain: true }));
    }, claim.timeout_seconds * 1000);
    return await tracedAttempt(claim, async () => successReport(claim, await handler(claim, { ...context, signal })));
  } catch (error) {
    if (signal.reason instanceof Interruption) return releaseReport(claim, timer !== undefined, 0);
    if (error instanceof Pause) return releaseReport(claim, true, error.seconds);
    const cause = signal.aborted ? signal.reason : error;
    noteFailedAttempt(claim, cause);
    return failureReport(claim, cause);
  } finally {
    clearTimeout(timer);
  }
}
