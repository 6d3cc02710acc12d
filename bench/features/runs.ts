import { chain } from '../contest/definitions.ts';
import { ANSWER, GREETING, HELP_QUESTION, range } from '../contest/jobs.ts';
import { inParallel, until } from '../support/measure.ts';
import { type Feature, newName } from './feature.ts';
import { running, succeeded, trivial, workflow } from './workflows.ts';
import { countOf } from './world.ts';

export const runFeatures = (serviceUrl: string): Feature[] => [
  {
    name: 'apply',
    unit: 'workflows of 5 steps',
    usual: 10,
    setUp:
      async ({ http, client, cli, file }, size) =>
      () => {
        const documents = range(size).map(() => chain(newName(), 5, trivial));
        return {
          expected: size,
          http: async () => (await http('definitions', documents)).items.length,
          client: async () => (await client.apply(documents)).items.length,
          cli: async () => (await cli('apply', file(documents))).items.length,
        };
      },
  },
  {
    name: 'run',
    unit: 'SQL steps',
    usual: 10,
    async setUp(world, size) {
      const name = await workflow(world, size, trivial);
      return () => ({ expected: 1, ...running(world, name, succeeded) });
    },
  },
  {
    name: 'list runs',
    unit: 'runs',
    usual: 50,
    async setUp(world, size) {
      const { http, client, cli, sql } = world;
      const name = await workflow(world, 1, trivial);
      await inParallel(size, 4, () => http(`workflows/${name}/runs?wait=60`, {}));
      return () => ({
        expected: size,
        http: async () => (await http(`runs?workflow=${name}&limit=${size}`)).items.length,
        client: () => countOf(client.runs.list({ workflow: name })),
        cli: async () => (await cli('runs', '--workflow', name, '--limit', `${size}`)).items.length,
        sql: async () => (await sql('select * from p8.runs where workflow = $1', name)).length,
      });
    },
  },
  {
    name: 'signal, and the end of its run',
    unit: 'KB',
    usual: 10,
    async setUp(world, size) {
      const { http, client, cli, sql } = world;
      const name = await workflow(world, 1, () => ({ signal: true }));
      const value = { note: 'x'.repeat(size * 1000) };
      return async () => {
        const { id } = await http(`workflows/${name}/runs`, {});
        const ended = async (): Promise<number> => succeeded(await http(`runs/${id}?wait=60`));
        return {
          expected: 1,
          http: () => http(`runs/${id}/signals/s0`, value).then(ended),
          client: () => client.runs.signal(id, 's0', value).then(ended),
          cli: () => cli('signal', id, 's0', JSON.stringify(value)).then(ended),
          sql: () => sql(`select p8.signal($1, 's0', $2)`, id, value).then(ended),
        };
      };
    },
  },
  {
    name: 'claim and complete work',
    unit: 'steps',
    usual: 20,
    setUp: async (world, size) => async () => {
      const { http } = world;
      const queue = newName();
      const matrix = { rows: `select generate_series(1, ${size}) as n`, template: { work: true, queue } };
      const { id } = await http(`workflows/${await workflow(world, 1, () => ({ matrix }))}/runs`, {});
      async function work(): Promise<number> {
        let done = 0;
        await until('work', async () => {
          const { items } = await http('leases', { queue, limit: size });
          await inParallel(items.length, 8, (n) => http(`leases/${items[n]?.lease}/complete`, { result: n }));
          done += items.length;
          return done >= size;
        });
        return done * succeeded(await http(`runs/${id}?wait=60`));
      }
      return { expected: size, http: work };
    },
  },
  {
    name: 'apply schedules',
    unit: 'schedules',
    usual: 10,
    async setUp(world, size) {
      const { http, client, cli, file } = world;
      const schedule = { kind: 'schedule', workflow: await workflow(world, 1, trivial), cron: '0 3 29 2 *' };
      return () => {
        const documents = range(size).map((n) => ({ ...schedule, name: `leap-${n}`, input: { new: newName() } }));
        return {
          expected: size,
          http: async () => (await http('definitions', documents)).items.filter(({ changed }) => changed).length,
          client: async () => (await client.apply(documents)).items.filter(({ changed }) => changed).length,
          cli: async () => (await cli('apply', file(documents))).items.filter(({ changed }) => changed).length,
        };
      };
    },
  },
  ...(['take a turn', 'read a session'] as const).map(
    (name): Feature => ({
      name,
      unit: 'earlier turns',
      usual: 10,
      async setUp({ http, client, cli, sql }, size) {
        const ask = (session: string) => http('agents/Clerk/turns', { input: GREETING, session });
        const label = newName();
        let session = '';
        for (const _ of range(size)) ({ session } = await ask(label));
        const answered = (answer: unknown): number => Number(answer === ANSWER);
        const turn = {
          expected: 1,
          http: async () => answered((await ask(label)).output),
          client: async () => answered((await client.agent('Clerk').ask(GREETING, { session: label })).output),
          cli: async () => answered((await cli('ask', 'Clerk', GREETING, '--session', label)).output),
          sql: async () =>
            answered((await sql(`call p8.percolate($1, agent => 'Clerk', session => $2)`, GREETING, label))[0]?.answer),
        };
        const read = {
          expected: 2 * size,
          http: async () => (await http(`sessions/${session}/messages?limit=1000`)).items.length,
          client: () => countOf(client.sessions.messages(session)),
          sql: async () => (await sql('select * from p8.messages where session_id = $1', session)).length,
        };
        return () => (name === 'take a turn' ? turn : read);
      },
    }),
  ),
  {
    name: 'a turn that calls help',
    unit: 'tools',
    usual: 100,
    async setUp({ server, http }, size) {
      const operation = (n: number) => ({
        operationId: `listBatch${n}`,
        summary: `Lists ${n % 5 ? 'parcels' : 'invoices'} of depot ${n}.`,
        responses: {},
      });
      const paths = Object.fromEntries(range(size).map((n) => [`/${n}`, { get: operation(n) }]));
      const openapi = { openapi: '3.0.3', info: { title: 'Depots', version: '1' }, paths };
      await server.apply([
        { kind: 'toolserver', name: 'depots', base_url: serviceUrl, openapi },
        { kind: 'agent', name: 'Finder', description: 'You find tools.', model: 'instant' },
      ]);
      async function ask(): Promise<number> {
        const { session } = await http('agents/Finder/turns', { input: HELP_QUESTION });
        const { items } = await http(`sessions/${session}/messages`);
        return items.filter(({ role, text }) => role === 'tool' && String(text).includes('listBatch')).length;
      }
      return () => ({ expected: 1, http: ask });
    },
  },
];
