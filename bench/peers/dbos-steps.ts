// Workflows are called directly, and a fan-out is parallel steps, since DBOS's queues poll.
import { DBOS } from '@dbos-inc/dbos-sdk';
import { host } from '../contest/host.ts';
import { FAN_OUT, HTTP_STEPS, range, SQL_STEPS } from '../contest/jobs.ts';
import { chain, launch } from './dbos.ts';
import { openEffects, post } from './effects.ts';

host(async ({ databaseUrl, serviceUrl }) => {
  const insert = DBOS.registerStep(await openEffects(databaseUrl), { name: 'insert' });
  const call = DBOS.registerStep((n: number) => post(serviceUrl, n), { name: 'call' });
  const fanOut = DBOS.registerWorkflow(
    async () => {
      const results = await Promise.allSettled(range(FAN_OUT).map((n) => call(n)));
      return results.filter(({ status }) => status === 'fulfilled').length;
    },
    { name: 'fan-out' },
  );
  const jobs = {
    'sql-chain': chain('sql-chain', SQL_STEPS, insert),
    'http-chain': chain('http-chain', HTTP_STEPS, call),
    'http-fan-out': () => fanOut(),
  };
  await launch(databaseUrl);
  return { jobs };
});
