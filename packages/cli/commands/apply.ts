import { type Issue, Refusal } from '../../values/errors.ts';
import { bundleFiles, type FileIssue } from '../bundle.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, report, table, warn } from '../terminal.ts';

interface Applied {
  items: { kind: string; name: string; version: number; changed: boolean }[];
  warnings?: Issue[];
}

export async function apply(paths: string[], options: Format & { dryRun?: boolean }): Promise<void> {
  const bundle = bundleFiles(paths);
  const applied = await callApi<Applied>(findServer(), 'POST', ['definitions'], {
    query: { dry_run: options.dryRun },
    headers: { 'content-type': 'application/yaml' },
    body: bundle.text,
  }).catch((error: unknown) => {
    if (!(error instanceof Refusal) || error.issues.length === 0) throw error;
    const issues = error.issues.map(bundle.locate);
    throw new Refusal(error.kind, `nothing was applied\n${issues.map(describeFileIssue).join('\n')}`, issues);
  });

  const warnings = (applied.warnings ?? []).map(bundle.locate);
  for (const warning of warnings) warn(`warning: ${describeFileIssue(warning)}`);
  const change = options.dryRun ? 'would change' : 'changed';
  const rows = applied.items.map((item) => [
    item.kind,
    item.name,
    `v${item.version}`,
    item.changed ? change : 'unchanged',
  ]);
  report(options, { ...applied, warnings }, table(rows));
}

function describeFileIssue({ file, line, field, message }: FileIssue): string {
  return [file && `${file}:${line}`, field, message].filter(Boolean).join(': ');
}
