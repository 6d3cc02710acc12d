import { statSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../values/errors.ts';
import { documentFiles } from './bundle.ts';
import { applyFiles, tabulateApplied } from './commands/apply.ts';
import type { ServerAddress } from './server-file.ts';
import { warn } from './terminal.ts';

/** Polled, since file events miss editors that save by renaming, and folders that a container mounts. */
const POLL_MILLISECONDS = 500;

/** Applies a folder now, and from then on after each change. A fault is printed, and the server goes on. */
export async function keepApplied(server: ServerAddress, folder: string): Promise<void> {
  let applied = '';
  let fault = '';
  async function applyChanges(): Promise<void> {
    try {
      const state = stateOf(folder);
      if (state === applied) return;
      [applied, fault] = [state, ''];
      const changed = (await applyFiles([folder], { server })).items.filter((item) => item.changed);
      warn(changed.length > 0 ? tabulateApplied(changed) : `Nothing has changed in ${folder}.`);
    } catch (error) {
      if (messageOf(error) !== fault) warn(`error: ${messageOf(error)}`);
      fault = messageOf(error);
    }
  }

  await applyChanges();
  void (async () => {
    for (;;) await setTimeout(POLL_MILLISECONDS, undefined, { ref: false }).then(applyChanges);
  })();
}

function stateOf(folder: string): string {
  return documentFiles(folder)
    .map((file) => `${file} ${statSync(file, { throwIfNoEntry: false })?.ctimeMs}`)
    .join('\n');
}
