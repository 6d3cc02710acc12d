#!/usr/bin/env node
import { createRequire } from 'node:module';
import { type Command, CommanderError, program } from 'commander';
import { DEFAULT_DATA_FOLDER, DEFAULT_DEFINITIONS_FOLDER, DEFAULT_PORT } from './defaults.ts';
import { EXIT, reportFailure } from './exit.ts';
import { examplesOf, overview } from './help.ts';
import { CHECKOUT, spelling } from './spelling.ts';
import { printJson } from './terminal.ts';

// npm runs a script at the top of the checkout, but paths are meant from where they were typed.
if (CHECKOUT && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);

// Each action imports its own code, so that no command pays for loading the others.

function command(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('--json', 'print JSON, for scripts')
    .addHelpText('after', ({ command }) => examplesOf(command.name()));
}

function listCommand(name: string, description: string): Command {
  return command(program, name, description)
    .option('--limit <number>', 'how many', '20')
    .option('--after <cursor>', 'the next page');
}

const runs = () => import('./commands/runs.ts');
const lists = () => import('./commands/lists.ts');
const NO_WAIT = ['--no-wait', 'return at once, and leave the run going'] as const;

program
  .name(spelling())
  .version(createRequire(import.meta.url)('percolate-serverless/package.json').version)
  .description('Durable workflows and agents on Postgres.')
  .addHelpText('after', overview)
  .showHelpAfterError('Add --help to see the usage.')
  .exitOverride();

command(program, 'init [folder]', 'make a starter project, and overwrite nothing').action(async (folder, options) =>
  (await import('./commands/init.ts')).init(folder ?? '.', options),
);

command(program, 'dev', 'serve on this machine, with an embedded Postgres or DATABASE_URL')
  .option('--port <number>', '0 picks a free one', String(DEFAULT_PORT))
  .option('--data <folder>', 'where the data is kept', process.env.P8_DATA || DEFAULT_DATA_FOLDER)
  .option(
    '--definitions <folder>',
    `applied at the start and after each change (default: ${DEFAULT_DEFINITIONS_FOLDER})`,
  )
  .option('--no-definitions', 'apply nothing')
  .action(async (options) => (await import('./commands/dev.ts')).dev(options));

command(program, 'apply <paths...>', 'apply YAML or JSON documents from files and folders, all or nothing')
  .option('--dry-run', 'check them and store nothing')
  .action(async (paths, options) => (await import('./commands/apply.ts')).apply(paths, options));

command(program, 'run <workflow> [key=value...]', 'start a workflow and print each step as it ends')
  .option('--input <json>', 'a JSON object, or @FILE')
  .option('--idempotency-key <key>', 'a repeat with this key starts nothing new')
  .option(...NO_WAIT)
  .action(async (workflow, pairs, options) => (await runs()).run(workflow, pairs, options));

command(program, 'ask <agent> [text...]', 'ask an agent; without text, hold a conversation or read standard input')
  .option('--session <name>', 'go on with this conversation')
  .option('--model <name>', "use this model in place of the agent's own")
  .action(async (agent, words, options) => (await import('./commands/ask.ts')).ask(agent, words, options));

command(program, 'query <text>', 'run a P8QL query and print its rows').action(async (text, options) =>
  (await import('./commands/query.ts')).query(text, options),
);

command(program, 'load <entity> <file>', 'save the records of a JSON, JSON Lines or CSV file; - is standard input')
  .option('--decimal <mark>', 'point or comma: how to read 1,234 in CSV')
  .option('--dates <order>', 'dmy or mdy: how to read 01/02/2024 in CSV')
  .option('--zone <offset>', 'UTC or an offset such as +01:00, for times in CSV that have none')
  .action(async (entity, file, options) => (await import('./commands/load.ts')).load(entity, file, options));

listCommand('runs', 'list runs, newest first')
  .option('--workflow <name>', 'only those of this workflow')
  .option('--status <status>', 'running, waiting, succeeded, failed or cancelled')
  .action(async (options) => (await lists()).runs(options));

listCommand('approvals', 'list the steps and tool calls that wait for your answer').action(async (options) =>
  (await lists()).approvals(options),
);

listCommand('dead-letters', 'list the steps that failed because their runner or worker kept dying').action(
  async (options) => (await lists()).deadLetters(options),
);

command(program, 'show <run>', "print a run's steps and output").action(async (id, options) =>
  (await runs()).show(id, options),
);

command(program, 'cancel <run>', 'cancel a run').action(async (id, options) => (await runs()).cancel(id, options));

command(program, 'retry <run>', 'go on from the step that failed')
  .option(...NO_WAIT)
  .action(async (id, options) => (await runs()).retry(id, options));

command(program, 'signal <run> <step> [json]', 'send a signal step its value, as JSON or @FILE')
  .option('--index <n>', 'the item, in a matrix of signals')
  .action(async (id, step, value, options) => (await runs()).signal(id, step, value, options));

command(program, 'approve <run> [call]', 'let a tool call that waits for your approval run')
  .option('--deny', 'refuse it instead')
  .option('--reason <text>', 'told to the model, with --deny')
  .action(async (id, call, options) => (await import('./commands/approve.ts')).approve(id, call, options));

command(program.command('user').description('manage users'), 'add <name>', 'add a user and print their key')
  .option('--tenant <name>', 'by default your own; an operator may name a new one')
  .option('--roles <names>', 'separated by commas', 'member')
  .action(async (name, options) => (await import('./commands/user.ts')).addUser(name, options));

command(program, 'migrate', 'bring the database at DATABASE_URL up to date').action(async (options) =>
  (await import('./commands/migrate.ts')).migrateDatabase(options),
);

// `p8 runs | head -1` closes the pipe early, which is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : EXIT.failed));

try {
  await program.parseAsync();
} catch (error) {
  const json = process.argv.includes('--json');
  if (!(error instanceof CommanderError)) reportFailure(error, { json });
  else if (error.exitCode !== 0) {
    process.exitCode = EXIT.usage;
    if (json) printJson({ error: error.message.replace(/^error: /, ''), issues: [] });
  }
}
