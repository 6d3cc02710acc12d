// Makes dist, which is all that the package holds. It mirrors the checkout, so paths between files stay the same.
import { execSync } from 'node:child_process';
import { cpSync, rmSync } from 'node:fs';
import { writeEditorSchema } from '../packages/cli/editor-schema.ts';
import { buildConsole } from '../packages/console/assets.ts';

rmSync('dist', { recursive: true, force: true });
execSync('tsc --project tsconfig.build.json', { stdio: ['ignore', 2, 2] });
for (const folder of ['migrations', 'packages/cli/starter']) cpSync(folder, `dist/${folder}`, { recursive: true });
writeEditorSchema('dist');
buildConsole('dist/packages/console');
