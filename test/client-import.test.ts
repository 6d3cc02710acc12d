import { execFile } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { describe, expect, test } from 'vitest';

describe('importing the client', () => {
  const OWN =
    /^packages\/(client\/|values\/(json|errors|limits)\.ts)|node_modules\/(lossless-json|eventsource-parser)\//;

  test('bundles for a browser, with no server code', async () => {
    const entryPoints = ['packages/client/index.ts'];
    const { metafile } = await build({ entryPoints, bundle: true, platform: 'browser', write: false, metafile: true });
    expect(Object.keys(metafile.inputs).filter((file) => !OWN.test(file))).toEqual([]);
  });

  test("types answers and records, from no server code and without Node's types", async () => {
    const folder = mkdtempSync(join(tmpdir(), 'p8-types-'));
    const source = `
      import { z } from '${resolve('node_modules/zod/index.js')}';
      import { connect } from '${resolve('packages/client/index.ts')}';
      type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
      const Task = z.object({ name: z.string(), big: z.bigint().optional(), size: z.enum(['s', 'l']).default('s') });
      const p8 = connect({ url: '', key: '' });
      const { output } = await p8.agent(Task).ask('');
      true satisfies Same<typeof output, z.output<typeof Task>>;
      await p8.repository(Task).save([{ name: 'a' }]);
      for await (const { size, id } of p8.repository(Task).list()) true satisfies Same<[typeof size, typeof id], ['s' | 'l', string]>;
      for await (const event of p8.agent(Task).stream('')) {
        if (event.type === 'ANSWER') true satisfies Same<typeof event.output, typeof output>;
        if (event.type === 'TEXT_MESSAGE_CONTENT') event.delta satisfies string;
      }
      (await p8.agent(Task).ask('')).usage.model_calls satisfies number | undefined;
      (await p8.runs.get('')).input satisfies unknown;
      for await (const run of p8.runs.list()) [run.kind, run.error, run.parent, run.finished_at] satisfies (string | null)[];
      p8.worker<{ n: number }>('q', async ({ n }, { signal }) => signal.aborted || n + 1);
      await p8.repository(Task).save([{ name: 1 }]);`;
    writeFileSync(join(folder, 'use.mts'), source);
    const options = { strict: true, module: 'nodenext', lib: ['es2026', 'dom'], types: [], skipLibCheck: true };
    const compilerOptions = { ...options, noEmit: true, allowImportingTsExtensions: true, listFiles: true };
    writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));

    const lines = (await promisify(execFile)('node_modules/.bin/tsc', ['-p', folder]).catch((error) => error)).stdout
      .trim()
      .split('\n');
    const last = source.split('\n').length;
    expect(lines.filter((line) => line.includes('error TS'))).toEqual([expect.stringContaining(`use.mts(${last},`)]);
    const read = lines.filter((line) => line.startsWith(resolve())).map((file) => relative('.', file));
    expect(read).toContain('packages/client/agent.ts');
    expect(read.filter((file) => !OWN.test(file) && !/node_modules\/(zod|@?typescript)\//.test(file))).toEqual([]);
  });
});
