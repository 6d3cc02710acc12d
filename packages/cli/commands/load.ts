import { readTextFile } from '../files.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, report } from '../terminal.ts';

export async function load(entity: string, file: string, format: Format): Promise<void> {
  const body = readTextFile(file);
  const reply = await callApi<{ saved: number }>(findServer(), 'POST', ['entities', entity, 'records'], { body });
  report(format, reply, `Saved ${reply.saved} ${entity} ${reply.saved === 1 ? 'record' : 'records'}.`);
}
