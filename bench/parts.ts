import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { compare } from './contest/compare.ts';
import { WORKLOADS } from './contest/workloads.ts';
import { features } from './features/measure.ts';
import { lambda } from './lambda.ts';
import { latency } from './latency.ts';
import { million } from './million.ts';
import { soak } from './soak.ts';
import { options } from './support/options.ts';

export interface Part {
  name: string;
  run(): Promise<void>;
  hasPeers?: boolean;
  onlyWhenNamed?: boolean;
}

type Sizes = { env?: Record<string, string>; args?: string[] };

/** A benchmark that is a program of its own. It runs at its full size when named, and otherwise at the `brief` one. */
function script(name: string, brief: Sizes, quick: Sizes): Part {
  const { env, args = [] }: Sizes = options.quick ? quick : options.names.includes(name) ? {} : brief;
  const file = fileURLToPath(new URL(`${name}.ts`, import.meta.url));
  return {
    name,
    async run() {
      console.log('```text');
      const { status } = spawnSync(process.execPath, [file, ...args], {
        env: { ...env, ...process.env },
        stdio: 'inherit',
      });
      console.log('```\n');
      if (status !== 0) throw new Error(`it ended with code ${status}`);
    },
  };
}

const records = (RECORDS: string, ROUNDS: string): Sizes => ({ env: { RECORDS, ROUNDS } });

export const PARTS: Part[] = [
  ...Object.entries(WORKLOADS).map(([name, workload]) => ({ name, hasPeers: true, run: () => compare(workload) })),
  { name: 'lambda', run: lambda },
  { name: 'latency', run: latency },
  { name: 'features', run: features },
  script('fan-out', { env: { WIDTHS: '1000,10000', ROUNDS: '3' } }, { env: { WIDTHS: '10,100', ROUNDS: '1' } }),
  script('search', records('10000', '50'), records('4000', '3')),
  script('semantic', records('10000', '30'), records('4000', '3')),
  script('graph', records('10000', '5'), records('4000', '1')),
  script('load', { env: { RECORDS: '10000' } }, { env: { RECORDS: '100' } }),
  script('help', { env: { TOOLS: '1000' } }, { env: { TOOLS: '200' } }),
  script('cold-start', { args: ['7'] }, { args: ['1'] }),
  { name: 'million', run: million, onlyWhenNamed: true },
  { name: 'soak', run: soak, onlyWhenNamed: true },
];
