// `npm run bench -- --help` lists the parts and the flags. The report is Markdown, on standard output.
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../packages/values/errors.ts';
import { PARTS } from './parts.ts';
import { printMachine } from './support/machine.ts';
import { FLAGS, options } from './support/options.ts';

const PEERS = new URL('peers/', import.meta.url);
const USAGE = `npm run bench -- [NAME…] [FLAGS]

BENCH_DATABASE_URL names a Postgres server that nothing else is using.
Parts: ${PARTS.map(({ name, onlyWhenNamed }) => (onlyWhenNamed ? `${name} (only when named)` : name)).join(', ')}
"peers" stands for the parts that have peers.

${FLAGS}`;

async function main(): Promise<void> {
  const { names } = options;
  const unknown = names.find((given) => given !== 'peers' && !PARTS.some(({ name }) => name === given));
  if (unknown) throw new Error(`there is no part "${unknown}"\n\n${USAGE}`);
  const parts = PARTS.filter(({ name, hasPeers, onlyWhenNamed }) =>
    names.length > 0 ? names.includes(name) || (hasPeers && names.includes('peers')) : !onlyWhenNamed,
  );

  const withPeers = !options.alone && parts.some(({ hasPeers }) => hasPeers);
  if (withPeers) {
    const setup = fileURLToPath(new URL('../scripts/setup.js', import.meta.url));
    execFileSync(process.execPath, [setup], { cwd: PEERS, stdio: 'inherit' });
  }
  await printMachine(withPeers ? PEERS : undefined);

  for (const { name, run } of parts) {
    console.log(`## ${name}\n`);
    const start = performance.now();
    await run().catch((error) => {
      console.log(`**Failed:** ${messageOf(error)}\n`);
      process.exitCode = 1;
    });
    console.error(`${name} took ${Math.round((performance.now() - start) / 1000)} s\n`);
  }
}

if (options.help) console.log(USAGE);
else {
  await main().catch((error) => {
    console.error(messageOf(error));
    process.exitCode = 1;
  });
}
