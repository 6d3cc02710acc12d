import { Refusal } from '../../values/errors.ts';
import { readTextFile } from '../files.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, report } from '../terminal.ts';

export async function load(entity: string, file: string, format: Format): Promise<void> {
  const body = readTextFile(file);
  const reply = await callApi<{ saved: number }>(findServer(), 'POST', ['entities', entity, 'records'], { body }).catch(
    (error: unknown) => {
      if (error instanceof Refusal) error.message = `nothing was saved from ${file}\n${error.message}`;
      throw error;
    },
  );
  report(format, reply, `Saved ${reply.saved} ${entity} ${reply.saved === 1 ? 'record' : 'records'}.`);
}
