import { Refusal } from '../../values/errors.ts';
import { type Json, writeJson } from '../../values/json.ts';
import { callApi, findServer } from '../remote.ts';
import type { ServerAddress } from '../server-file.ts';
import { type Format, report } from '../terminal.ts';

type Waiting = { run: string; root: string; call: string | null; tool: string | null; arguments: Json };
type Page = { items: Waiting[]; next: string | null };

export async function approve(
  run: string,
  call: string | undefined,
  { deny, reason, ...format }: Format & { deny?: boolean; reason?: string },
): Promise<void> {
  const server = findServer();
  const waiting = (await callsOf(server, run)).filter((one) => call === undefined || one.call === call);
  if (waiting.length > 1) {
    const lines = waiting.map((one) => `  ${one.run} ${one.call}  ${one.tool} ${writeJson(one.arguments)}`);
    throw new Refusal('invalid', ['several calls wait; name one by its run and call:', ...lines].join('\n'));
  }
  // A named call that is not in the list is sent anyway, so that the server says why.
  const chosen = waiting[0] ?? { run, call, tool: call };
  if (!chosen.call) throw new Refusal('not_found', `no call of run ${run} waits for your approval`);
  const body = writeJson({ approved: !deny, reason });
  const answer = await callApi(server, 'POST', ['runs', chosen.run, 'approvals', chosen.call], { body });
  report(format, answer, `${deny ? 'Denied' : 'Approved'} ${chosen.tool}.`);
}

/** With those of its child runs. */
async function callsOf(server: ServerAddress, run: string): Promise<Waiting[]> {
  const calls: Waiting[] = [];
  let after: string | undefined;
  do {
    const page = await callApi<Page>(server, 'GET', ['approvals'], { query: { after } });
    calls.push(...page.items.filter((one) => one.call && [one.run, one.root].includes(run)));
    after = page.next ?? undefined;
  } while (after);
  return calls;
}
