// Runs that do not go straight to their end: undoing, cancelling and retrying.
import { range } from '../contest/jobs.ts';
import { expectCount, until } from '../support/measure.ts';
import { type Feature, newName } from './feature.ts';
import { matrixOf, running, succeeded, workflow } from './workflows.ts';
import type { World } from './world.ts';

const write = (step: number): object => ({
  sql: { write: true, statement: `insert into bench.effects (step) values (${step})` },
});

/** Also empties the table for the next trial. */
async function expectEffects({ server }: World, expected: Record<number, number>): Promise<void> {
  const rows = await server.admin('delete from bench.effects returning step');
  for (const [step, count] of Object.entries(expected))
    expectCount(`effects marked ${step}`, rows.filter((row) => `${row.step}` === step).length, count);
}

const [DONE, UNDONE, MENDED] = [1, 2, 3];

export const recoveryFeatures: Feature[] = [
  {
    name: 'a saga that fails and is undone',
    unit: 'SQL steps, each with an undo',
    usual: 10,
    async setUp(world, size) {
      const name = newName();
      const steps = range(size).flatMap((n) => [
        { id: `s${n}`, needs: n > 0 ? [`s${n - 1}`] : [], ...write(DONE), compensate_with: `undo${n}` },
        { id: `undo${n}`, ...write(UNDONE) },
      ]);
      const last = { id: 'last', needs: [`s${size - 1}`], fail: 'out of stock' };
      await world.server.apply({ kind: 'workflow', name, steps: [...steps, last] });
      return () => ({
        expected: 1,
        ...running(world, name, (run) => Number(run?.status === 'failed')),
        check: () => expectEffects(world, { [DONE]: size, [UNDONE]: size }),
      });
    },
  },
  {
    name: 'cancel',
    unit: 'waiting child runs',
    usual: 10,
    async setUp(world, size) {
      const { http, client, cli, sql } = world;
      const child = await workflow(world, 1, () => ({ signal: true }));
      const name = await workflow(world, 1, () => matrixOf(size, { workflow: child }));
      const cancelled = (run?: { status?: unknown }): number => Number(run?.status === 'cancelled');
      return async () => {
        const { id } = await http(`workflows/${name}/runs`, {});
        const children = async (status: string): Promise<number> =>
          (await sql('select from p8.runs where parent_id = $1 and status = $2', id, status)).length;
        await until('the children to wait', async () => (await children('waiting')) === size);
        return {
          expected: 1,
          http: async () => cancelled(await http(`runs/${id}/cancel`, {})),
          client: async () => cancelled(await client.runs.cancel(id)),
          cli: async () => cancelled(await cli('cancel', id)),
          sql: () =>
            sql('select p8.cancel($1)', id).then(async () => cancelled((await sql('call p8.wait($1)', id))[0])),
          check: async () => expectCount('cancelled children', await children('cancelled'), size),
        };
      };
    },
  },
  {
    name: 'retry, and the end of its run',
    unit: 'SQL steps on each side of the failure',
    usual: 10,
    async setUp(world, size) {
      const { http, client, cli, sql } = world;
      const failsUntilMended = { sql: `select 1 / count(*) as n from bench.effects where step = ${MENDED}` };
      const name = await workflow(world, 2 * size + 1, (n) => (n === size ? failsUntilMended : write(DONE)));
      return async () => {
        const { id, status } = await http(`workflows/${name}/runs?wait=60`, {});
        expectCount('failed runs', Number(status === 'failed'), 1);
        await sql('insert into bench.effects (step) values ($1)', MENDED);
        return {
          expected: 1,
          http: async () => succeeded(await http(`runs/${id}/retry?wait=60`, {})),
          client: () => client.runs.retry(id).then(async () => succeeded(await client.runs.wait(id))),
          cli: async () => succeeded(await cli('retry', id)),
          sql: () => sql('select p8.retry($1)', id).then(async () => succeeded((await sql('call p8.wait($1)', id))[0])),
          check: () => expectEffects(world, { [DONE]: 2 * size }),
        };
      };
    },
  },
];
