import { type Issue, Refusal } from '../../values/errors.ts';
import { bundleFiles, type FileIssue } from '../bundle.ts';
import { callApi, findServer } from '../remote.ts';
import type { ServerAddress } from '../server-file.ts';
import { type Format, report, table, warn } from '../terminal.ts';

interface Applied {
  items: { kind: string; name: string; version: number; changed: boolean }[];
  warnings?: Issue[];
}

interface Applying {
  server?: ServerAddress;
  dryRun?: boolean;
}

export async function apply(paths: string[], options: Format & Applying): Promise<void> {
  const applied = await applyFiles(paths, options);
  report(options, applied, tabulateApplied(applied.items, options.dryRun));
}

export async function applyFiles(paths: string[], { server, dryRun }: Applying): Promise<Applied> {
  const bundle = bundleFiles(paths);
  const applied = await callApi<Applied>(server ?? findServer(), 'POST', ['definitions'], {
    query: { dry_run: dryRun },
    headers: { 'content-type': 'application/yaml' },
    body: bundle.text,
  }).catch((error: unknown) => {
    if (!(error instanceof Refusal) || error.issues.length === 0) throw error;
    const issues = error.issues.map(bundle.locate);
    throw new Refusal(error.kind, `nothing was applied\n${issues.map(describeFileIssue).join('\n')}`, issues);
  });

  const warnings = (applied.warnings ?? []).map(bundle.locate);
  for (const warning of warnings) warn(`warning: ${describeFileIssue(warning)}`);
  return { ...applied, warnings };
}

export function tabulateApplied(items: Applied['items'], dryRun = false): string {
  const change = dryRun ? 'would change' : 'changed';
  return table(
    items.map(({ kind, name, version, changed }) => [kind, name, `v${version}`, changed ? change : 'unchanged']),
  );
}

function describeFileIssue({ file, line, field, message }: FileIssue): string {
  return [file && `${file}:${line}`, field, message].filter(Boolean).join(': ');
}
