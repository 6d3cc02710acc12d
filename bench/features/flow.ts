// Runs that other runs or the clock move on.
import { range } from '../contest/jobs.ts';
import { expectCount, until } from '../support/measure.ts';
import type { Feature } from './feature.ts';
import { matrixOf, running, trivial, workflow } from './workflows.ts';

const TIMER_MS = 100;

const field =
  (name: string) =>
  (run?: { output?: unknown }): number =>
    Number((run?.output as Record<string, unknown> | null)?.[name]);

export const flowFeatures: Feature[] = [
  {
    name: 'child workflows, side by side',
    unit: 'children',
    usual: 10,
    async setUp(world, size) {
      const child = await workflow(world, 1, trivial);
      const name = await workflow(world, 1, () => matrixOf(size, { workflow: child }));
      return () => ({ expected: size, ...running(world, name, field('succeeded')) });
    },
  },
  {
    name: 'a child workflow, repeated',
    unit: 'times',
    usual: 10,
    async setUp(world, size) {
      const steps = [{ id: 'add', sql: 'select {{run.n}} + 1 as n' }];
      await world.server.apply({ kind: 'workflow', name: 'add-one', steps, output: '{{steps.add.result.0}}' });
      const repeat = { while: `{{result.n}} < ${size}` };
      const name = await workflow(world, 1, () => ({ workflow: 'add-one', input: { n: 0 }, repeat }));
      return () => ({ expected: size, ...running(world, name, field('n')) });
    },
  },
  {
    name: `timers of ${TIMER_MS} ms, side by side`,
    unit: 'timers',
    usual: 10,
    async setUp(world, size) {
      const name = await workflow(world, 1, () => matrixOf(size, { timer: `${TIMER_MS}ms` }));
      async function check(): Promise<void> {
        const early = 'select from p8.runs where workflow = $1 and finished_at < created_at + $2::interval';
        expectCount('runs that ended early', (await world.sql(early, name, `${TIMER_MS} ms`)).length, 0);
      }
      return () => ({ expected: size, ...running(world, name, field('succeeded')), check });
    },
  },
  {
    name: 'fire schedules, from the tick to the end of their runs',
    unit: 'schedules',
    usual: 10,
    setUp: async (world, size) => async () => {
      const { server, http } = world;
      const name = await workflow(world, 1, trivial);
      await server.apply(
        range(size).map((n) => ({ kind: 'schedule', name: `yearly-${n}`, workflow: name, cron: '@yearly' })),
      );
      async function fire(): Promise<number> {
        // They are made due and the tick is called, since waiting for either would time only the clock.
        await server.admin(`update p8_core.schedule_cursors set due_from = now() - interval '367 days'`);
        await server.engine.tick();
        let ended = 0;
        await until('scheduled runs', async () => {
          ended = (await http(`runs?workflow=${name}&status=succeeded&limit=1000`)).items.length;
          return ended >= size;
        });
        return ended;
      }
      return { expected: size, http: fire };
    },
  },
];
