import type { Run } from '../../api/routes/runs.ts';
import { writeJson } from '../../values/json.ts';
import { EXIT } from '../exit.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, printJson, readable, report, warn } from '../terminal.ts';

interface Turn extends Pick<Run, 'status' | 'output' | 'error'> {
  run: string;
}

interface AskOptions extends Format {
  session?: string;
  model?: string;
}

export async function ask(agent: string, input: string, { json, session, model }: AskOptions): Promise<void> {
  const body = writeJson({ input, session, model });
  const turn = await callApi<Turn>(findServer(), 'POST', ['agents', agent, 'turns'], { body });
  if (turn.status === 'succeeded') return report({ json }, turn, readable(turn.output));

  if (json) printJson(turn);
  warn(`${turn.error ?? `The turn is ${turn.status}.`}\nTo see its run: p8 show ${turn.run}`);
  process.exitCode = EXIT.failed;
}
