import type { Event, EventType } from '@ag-ui/core';
import type { Approval, Place, RunState } from '../../engine/following/updates.ts';
import { writeJson } from '../../values/json.ts';

/** With each type as text, so that the package is needed for its types alone. */
export type AgUiEvent = Spelled<Event>;
type Spelled<Each> = Each extends { type: EventType } ? Omit<Each, 'type'> & { type: `${Each['type']}` } : never;

export interface RunIds {
  threadId: string;
  runId: string;
}

const APPROVAL_ANSWER = {
  type: 'object',
  properties: { approved: { type: 'boolean' }, reason: { type: 'string' } },
  required: ['approved'],
};

export function messageId({ turn, index }: Pick<Place, 'turn' | 'index'>): string {
  return `${turn}/${index}`;
}

export function interruptId({ run, call }: Approval): string {
  return `${run}/${call}`;
}

export function terminalEvent(ids: RunIds, { run, status, output, error, approvals, summary }: RunState): AgUiEvent {
  const { input_tokens: inputTokens, output_tokens: outputTokens, cached_input_tokens } = summary.usage;
  const totalTokens = inputTokens + outputTokens;
  const usage = [{ inputTokens, outputTokens, totalTokens, cachedInputTokens: cached_input_tokens }];
  const finished = { type: 'RUN_FINISHED', ...ids, usage } as const;

  if (status === 'succeeded') return { ...finished, outcome: { type: 'success' }, result: output ?? undefined };
  if (status === 'cancelled') return { ...finished, outcome: { type: 'cancelled' } };
  if (status === 'failed') return { type: 'RUN_ERROR', code: 'run_failed', message: error ?? 'the run failed', usage };
  if (approvals.length === 0) {
    return {
      type: 'RUN_ERROR',
      code: 'still_running',
      message: `this stream has ended, but run ${run} goes on; rejoin it`,
    };
  }
  const interrupts = approvals.map((approval) => ({
    id: interruptId(approval),
    reason: 'tool_call',
    toolCallId: approval.call_id,
    message: `Allow ${approval.tool} ${writeJson(approval.arguments)}?`,
    responseSchema: APPROVAL_ANSWER,
    metadata: { ...approval, approvers: approval.approvers ?? undefined },
  }));
  return { ...finished, outcome: { type: 'interrupt', interrupts } };
}
