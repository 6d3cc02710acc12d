// What one run costs through the Lambda handlers, in round trips, SQS requests and invocations.
import { openLocalDatabase } from '../packages/database/open.ts';
import { writeJson } from '../packages/values/json.ts';
import { chain, definitions, shareEffectsTable } from './contest/definitions.ts';
import { EFFECTS, HTTP_STEPS, type Job, requestFor } from './contest/jobs.ts';
import { startLambdas } from './support/lambdas.ts';
import { expectCount } from './support/measure.ts';
import { printTable, type Row, verdict } from './support/report.ts';
import { freshDatabase } from './support/server.ts';
import { startCountingService } from './support/service.ts';

const LONG_STEPS = 25;
const CASES = { ...EFFECTS, 'long-http-chain': { rows: 0, calls: LONG_STEPS, modelCalls: 0 } };

export async function lambda(): Promise<void> {
  const { url, drop } = await freshDatabase();
  await measure(url).finally(drop);
}

async function measure(url: string): Promise<void> {
  const local = await openLocalDatabase({ url });
  const service = await startCountingService();
  const lambdas = await startLambdas(local.database.driver, local.operatorKey);

  async function usesOf(name: keyof typeof CASES, session: string): Promise<string[]> {
    const { path, body } = requestFor(name as Job, session);
    lambdas.uses.length = 0;
    await lambdas.post(path.replace(/\?.*/, ''), body);
    await lambdas.drain();
    const [left] = await local.admin(`with gone as (delete from bench.effects returning 1)
        select (select count(*) from gone) as rows, count(*) as runs from p8_core.runs where status <> 'succeeded'`);
    const counts = { ...(await service.takeCounts()), rows: Number(left?.rows) };
    expectCount(`${name}, runs that did not succeed`, Number(left?.runs), 0);
    for (const effect of ['rows', 'calls', 'modelCalls'] as const)
      expectCount(`${name}, ${effect}`, counts[effect], CASES[name][effect]);
    return [...lambdas.uses];
  }

  try {
    await shareEffectsTable(local);
    const long = chain('long-http-chain', LONG_STEPS, () => ({ rest: service.url }));
    await lambdas.post('/v1/definitions', writeJson([...definitions(service.url), long]));
    const costs: Record<string, string[]> = {};
    for (const name of Object.keys(CASES) as (keyof typeof CASES)[]) {
      await usesOf(name, 'cold');
      costs[name] = await usesOf(name, 'warm');
    }
    report(costs);
  } finally {
    await Promise.all([lambdas.close(), service.close()]);
    await local.database.close();
  }
}

function report(costs: Record<string, string[]>): void {
  const count = (name: string, use: string): number =>
    costs[name]?.filter((one) => `${one} `.startsWith(`${use} `)).length ?? Number.NaN;
  console.log("One run on warm handlers, with nobody polling for it. A turn's steps are its model and tool calls.\n");
  printTable(
    Object.entries(CASES).map(([name, { rows, calls, modelCalls }]): Row => {
      const routines = [...new Set(costs[name])].filter((use) => use.startsWith('routine'));
      const Steps = rows + calls + modelCalls;
      return {
        Run: name,
        Steps,
        'Round trips': count(name, 'routine'),
        'Round trips a step': count(name, 'routine') / Steps,
        'SQS requests': count(name, 'request'),
        Messages: count(name, 'message'),
        Invocations: count(name, 'invocation'),
        Routines: routines.map((use) => `${count(name, use)} ${use.split(' ')[1]}`).join(', '),
      };
    }),
  );
  const measures = {
    'Round trips for each further step of a chain':
      (count('long-http-chain', 'routine') - count('http-chain', 'routine')) / (LONG_STEPS - HTTP_STEPS),
    'Messages for a chain': count('long-http-chain', 'message'),
  };
  printTable(
    Object.entries(measures).map(([Measure, Result]) => ({
      Measure,
      Result,
      'Must reach': '1 at most',
      Reached: verdict(Result <= 1),
    })),
  );
}
