import { Refusal } from '../../values/errors.ts';
import { writeJson } from '../../values/json.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, report } from '../terminal.ts';
import { waitingIn } from '../waiting.ts';

export async function approve(
  run: string,
  call: string | undefined,
  { deny, reason, ...format }: Format & { deny?: boolean; reason?: string },
): Promise<void> {
  const server = findServer();
  const waiting = (await waitingIn(server, run)).filter((one) => one.call && one.call === (call ?? one.call));
  if (waiting.length > 1) {
    const lines = waiting.map((one) => `  ${one.run} ${one.call}  ${one.tool} ${writeJson(one.arguments)}`);
    throw new Refusal('invalid', ['several calls wait; name one by its run and call:', ...lines].join('\n'));
  }
  // A named call that is not in the list is sent anyway, so that the server says why.
  const chosen = waiting[0] ?? { run, call, tool: call };
  if (!chosen.call)
    throw new Refusal('not_found', `no call of run ${run} waits for your approval; "p8 approvals" lists what waits`);
  const body = writeJson({ approved: !deny, reason });
  const answer = await callApi(server, 'POST', ['runs', chosen.run, 'approvals', chosen.call], { body });
  report(format, answer, `${deny ? 'Denied' : 'Approved'} ${chosen.tool}.`);
}
