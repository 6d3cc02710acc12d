import { constants, copyFileSync, lstatSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DEFAULT_DATA_FOLDER } from '../defaults.ts';
import { shellWord, spelling } from '../spelling.ts';
import { type Format, report, warn } from '../terminal.ts';

const STARTER = fileURLToPath(new URL('../starter', import.meta.url));

export function init(folder: string, format: Format): void {
  if (statSync(folder, { throwIfNoEntry: false })?.isFile()) throw new Error(`${folder} is a file; name a folder`);
  const created: string[] = [];
  const kept: string[] = [];
  for (const name of readdirSync(STARTER, { recursive: true, encoding: 'utf8' }).sort()) {
    const source = join(STARTER, name);
    if (statSync(source).isDirectory()) continue;
    // npm leaves a file named .gitignore out of a package.
    const target = join(folder, name === 'gitignore' ? '.gitignore' : name);
    if (lstatSync(target, { throwIfNoEntry: false })) {
      kept.push(target);
      continue;
    }
    mkdirSync(dirname(target), { recursive: true });
    copyFileSync(source, target, constants.COPYFILE_EXCL);
    created.push(target);
  }

  const ignore = join(folder, '.gitignore');
  if (!readFileSync(ignore, 'utf8').includes(DEFAULT_DATA_FOLDER)) {
    warn(`warning: add ${DEFAULT_DATA_FOLDER}/ to ${ignore}, since that folder will hold keys`);
  }
  const files = [...created.map((file) => `Created ${file}`), ...kept.map((file) => `Kept your ${file}`)];
  report(format, { created, kept }, [...files, nextSteps(folder)].join('\n'));
}

function nextSteps(folder: string): string {
  const p8 = spelling(resolve(folder));
  const enter = resolve(folder) === resolve() ? '' : `cd ${shellWord(folder)}\n  `;
  return `
Start the server. It applies the definitions folder, and again whenever you save a file there:
  ${enter}${p8} dev

Then, in another terminal in that folder:
  ${p8} run add-task name="Water the plants"
  ${p8} load Task tasks.csv
  ${p8} query "SELECT name, status FROM entities.task"

The agent needs OPENAI_API_KEY to be set where the server starts:
  ${p8} ask Assistant "What is still open?"`;
}
