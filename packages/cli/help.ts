import { hint } from './spelling.ts';

/** By command. They work in the project that `p8 init` makes, where RUN stands for the id of a run. */
export const EXAMPLES: Record<string, string[]> = {
  init: ['init', 'init my-project'],
  dev: ['dev', 'dev --port 0 --data .p8/scratch'],
  apply: ['apply definitions', 'apply definitions/add-task.yaml --dry-run'],
  load: ['load Task tasks.csv', 'load Task - < tasks.csv'],
  run: [
    'run add-task name="Water the plants"',
    `run add-task --input '{"name": "Call Ada"}' --json`,
    'run close-task name="Call Ada" --no-wait',
  ],
  ask: ['ask Assistant "What is still open?"', 'ask Assistant --session planning "What comes first?"'],
  query: ['query SCHEMA', `query 'LOOKUP "Order paper"'`, 'query "SELECT name, status FROM entities.task"'],
  runs: ['runs', 'runs --workflow add-task --status succeeded --limit 5'],
  show: ['show RUN'],
  cancel: ['cancel RUN'],
  retry: ['retry RUN'],
  approvals: ['approvals'],
  signal: ['signal RUN confirm', `signal RUN confirm '{"by": "Ada"}'`],
  approve: ['approve RUN', 'approve RUN --deny --reason "Ask Ada first"'],
  'dead-letters': ['dead-letters'],
  add: ['user add ada', 'user add grace --tenant acme --roles admin'],
  migrate: ['migrate'],
};

export function examplesOf(command: string): string {
  const examples = EXAMPLES[command] ?? [];
  return ['\nExamples:', ...examples.map((words) => `  ${hint(words)}`)].join('\n');
}

export function overview(): string {
  return `
To begin: ${hint('init')}
For a command's options and examples: ${hint('COMMAND --help')}

Commands talk to P8_URL with the key P8_KEY, or else to the server that dev started here.
Exit codes: 0 done, 1 refused or failed, 2 wrong usage, 3 no server, 130 interrupted.`;
}
