// Turns that hand work on, or wait for a person.
import type { Approval } from '../../packages/client/shapes.ts';
import { range } from '../contest/jobs.ts';
import { expectCount } from '../support/measure.ts';
import type { CountingService } from '../support/service.ts';
import type { Feature, Trial, Way } from './feature.ts';
import { obedientAgent, order, WORD } from './orders.ts';
import { countOf, type Reply, type World } from './world.ts';

/** Once in each of the service's replies. */
const SERVED = '"ok"';

/** Each way takes a turn whose answer is a count. */
function asking({ http, client, cli, sql }: World, agent: string, input: string): Pick<Trial, Way> {
  return {
    http: async () => Number((await http(`agents/${agent}/turns`, { input })).output),
    client: async () => Number((await client.agent(agent).ask(input)).output),
    cli: async () => Number((await cli('ask', agent, input)).output),
    sql: async () => Number((await sql('call p8.percolate($1, agent => $2)', input, agent))[0]?.answer),
  };
}

export function agentFeatures(service: CountingService): Feature[] {
  /** A check of the calls that the service gets from now on. */
  async function expectingCalls(expected: number): Promise<() => Promise<void>> {
    await service.takeCounts();
    return async () => expectCount('calls to the service', (await service.takeCounts()).calls, expected);
  }

  async function waitingTurn({ server, http }: World, size: number): Promise<Reply> {
    const paths = { '/refund': { post: { operationId: 'refund', responses: {} } } };
    const openapi = { openapi: '3.0.3', info: { title: 'Till', version: '1' }, paths };
    await server.apply([
      { kind: 'toolserver', name: 'till', base_url: service.url, openapi, approval: 'always' },
      obedientAgent('Cashier', { tools: [{ server: 'till' }] }),
    ]);
    const calls = range(size).map(() => ({ name: 'till__refund', arguments: {} }));
    return http('agents/Cashier/turns', { input: order({ calls, count: SERVED }) });
  }

  return [
    {
      name: 'list approvals',
      unit: 'waiting calls',
      usual: 10,
      async setUp(world, size) {
        const { http, client, cli } = world;
        await waitingTurn(world, size);
        return () => ({
          expected: size,
          http: async () => (await http('approvals?limit=1000')).items.length,
          client: () => countOf(client.approvals.list()),
          cli: async () => (await cli('approvals', '--limit', '1000')).items.length,
        });
      },
    },
    {
      name: 'approve each call, and the end of the turn',
      unit: 'waiting calls',
      usual: 10,
      setUp: async (world, size) => async () => {
        const { http, client, cli, sql } = world;
        const check = await expectingCalls(size);
        const { run, approvals } = await waitingTurn(world, size);
        const approving = (approve: (approval: Approval) => Promise<unknown>) => async (): Promise<number> => {
          for (const approval of approvals) await approve(approval);
          return Number((await http(`runs/${run}?wait=60`)).output);
        };
        return {
          expected: size,
          http: approving(({ call }) => http(`runs/${run}/approvals/${call}`, { approved: true })),
          client: approving((approval) => client.approvals.answer(approval, true)),
          // A command answers one call, so more would time only the starting of Node.
          cli: size === 1 ? approving(({ call }) => cli('approve', run, call)) : undefined,
          sql: approving(({ call }) => sql('select p8.approve($1, $2)', run, call)),
          check,
        };
      },
    },
    {
      name: 'a turn that delegates',
      unit: 'delegated turns, side by side',
      // Ten times this is the most that a step may have.
      usual: 5,
      async setUp(world, size) {
        await world.server.apply(obedientAgent('Lead', { delegates: ['Speaker'] }));
        const calls = range(size).map(() => ({ name: 'agent__Speaker', arguments: { input: order({ words: 1 }) } }));
        return () => ({ expected: size, ...asking(world, 'Lead', order({ calls, count: WORD })) });
      },
    },
    {
      name: 'a turn that runs a plan',
      unit: 'tool calls in a matrix',
      usual: 10,
      async setUp(world, size) {
        await world.server.apply(obedientAgent('Planner', { plan: true, tools: [{ server: 'shop' }] }));
        const matrix = { rows: range(size), template: { tool: 'lookup', input: { n: '{{item}}' } } };
        const calls = [{ name: 'run_plan', arguments: { steps: [{ id: 'each', matrix }] } }];
        const ways = asking(world, 'Planner', order({ calls, count: SERVED }));
        return async () => ({ expected: size, ...ways, check: await expectingCalls(size) });
      },
    },
  ];
}
