import type { Interrupt, ResumeEntry } from '@ag-ui/core';
import type { AgUiEvent } from '../../api/ag-ui/events.ts';
import { writeJson } from '../../values/json.ts';
import { Unreachable } from '../exit.ts';
import { streamApi } from '../remote.ts';
import type { ServerAddress } from '../server-file.ts';
import { hint } from '../spelling.ts';
import { warn } from '../terminal.ts';
import { prompt } from './prompt.ts';
import { TurnView } from './view.ts';

export interface Thread {
  server: ServerAddress;
  agent: string;
  session: string;
  model?: string;
}

type Ending = Extract<AgUiEvent, { type: 'RUN_FINISHED' | 'RUN_ERROR' }> & { run: string };

/** Shows a turn as it goes, through its approvals. True when it has an answer. */
export async function streamTurn(thread: Thread, content: string): Promise<boolean> {
  const messages = [{ id: crypto.randomUUID(), role: 'user', content }];
  // With one id for every request, none of them can start a second turn.
  const runId = crypto.randomUUID();
  for (let resume: ResumeEntry[] | undefined; ;) {
    const ending = await show(thread, { runId, messages, resume });
    if (ending.type === 'RUN_ERROR') {
      if (ending.code === 'still_running') continue;
      warn(`${ending.message}\nTo see its run: ${hint(`show ${ending.run}`)}`);
      return false;
    }
    if (ending.outcome?.type === 'cancelled') warn('The turn was cancelled.');
    if (ending.outcome?.type !== 'interrupt') return ending.outcome?.type === 'success';
    resume = await decide(ending.outcome.interrupts);
    if (resume.length === 0) return false;
  }
}

async function show({ server, agent, session, model }: Thread, request: object): Promise<Ending> {
  const body = writeJson({ threadId: session, forwardedProps: { model }, ...request });
  const view = new TurnView();
  let run = '';
  for await (const event of streamApi<AgUiEvent>(server, 'POST', ['agents', agent, 'ag-ui'], { body })) {
    view.show(event);
    if (event.type === 'RUN_STARTED') run = event.metadata?.run;
    if (event.type === 'RUN_FINISHED' || event.type === 'RUN_ERROR') return { ...event, run };
  }
  throw new Unreachable(`the stream ended before the turn did; to see its run: ${hint(`show ${run}`)}`);
}

/** Asks about those that the person at the terminal may answer, and says how the others are answered. */
async function decide(interrupts: Interrupt[]): Promise<ResumeEntry[]> {
  const answers: ResumeEntry[] = [];
  for (const { id, message = '', metadata: { run, approvers } = {} } of interrupts) {
    warn(message);
    const line = process.stdin.isTTY && !approvers ? await prompt('[y/N] ') : undefined;
    if (line === undefined)
      warn(`It waits${approvers ? ` for ${approvers.join(' or ')}` : ''}. To answer: ${hint(`approve ${run}`)}`);
    else answers.push({ interruptId: id, status: 'resolved', payload: { approved: /^\s*y(es)?\s*$/i.test(line) } });
  }
  return answers;
}
