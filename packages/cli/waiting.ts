import type { Waiting } from '../client/shapes.ts';
import { callApi } from './remote.ts';
import type { ServerAddress } from './server-file.ts';
import { hint, shellWord } from './spelling.ts';

type Page = { items: Waiting[]; next: string | null };

/** The signal steps and tool calls that wait for the caller's answer, in a run and its child runs. */
export async function waitingIn(server: ServerAddress, run: string): Promise<Waiting[]> {
  const waiting: Waiting[] = [];
  let after: string | undefined;
  do {
    const page = await callApi<Page>(server, 'GET', ['approvals'], { query: { after } });
    waiting.push(...page.items.filter((one) => [one.run, one.root].includes(run)));
    after = page.next ?? undefined;
  } while (after);
  return waiting;
}

export function howToAnswer({ run, step, index, call, tool }: Waiting): string {
  if (call) return `To let ${tool} run: ${hint(`approve ${run} ${shellWord(call)}`)}`;
  return `To answer: ${hint(`signal ${run} ${shellWord(step)}${index === null ? '' : ` --index ${index}`}`)}`;
}
