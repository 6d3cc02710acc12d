// The MCP server is a route of the HTTP API, and is called here with the protocol's own client.
import { chain } from '../contest/definitions.ts';
import { range } from '../contest/jobs.ts';
import type { Feature } from './feature.ts';
import { occurrences, order, WORD } from './orders.ts';
import { succeeded, trivial, workflow } from './workflows.ts';
import type { Reply, World } from './world.ts';

async function call({ mcp }: World, name: string, input: Record<string, unknown>): Promise<Reply> {
  const { isError, content, structuredContent } = await mcp.callTool({ name, arguments: input });
  if (isError) throw new Error(JSON.stringify(content));
  return structuredContent as Reply;
}

export const mcpFeatures: Feature[] = [
  {
    name: 'MCP: call a workflow',
    unit: 'SQL steps',
    usual: 10,
    async setUp(world, size) {
      const name = await workflow(world, size, trivial);
      return () => ({ expected: 1, http: async () => succeeded(await call(world, `workflow__${name}`, {})) });
    },
  },
  {
    name: 'MCP: call an agent',
    unit: 'words',
    usual: 100,
    setUp: async (world, size) => () => ({
      expected: size,
      http: async () =>
        occurrences((await call(world, 'agent__Speaker', { input: order({ words: size }) })).output, WORD),
    }),
  },
  {
    name: 'MCP: query',
    unit: 'rows',
    usual: 100,
    setUp: async (world, size) => () => ({
      expected: size,
      http: async () => (await call(world, 'query', { query: `SELECT generate_series(1, ${size}) AS n` })).rows.length,
    }),
  },
  {
    name: 'MCP: list tools',
    unit: 'workflows',
    usual: 100,
    async setUp({ server, mcp }, size) {
      await server.apply(range(size).map((n) => chain(`listed-${n}`, 1, trivial)));
      async function list(): Promise<number> {
        // The client follows the pages itself.
        const { tools } = await mcp.listTools(undefined, { cacheMode: 'refresh' });
        return tools.filter(({ name }) => name.startsWith('workflow__listed-')).length;
      }
      return () => ({ expected: size, http: list });
    },
  },
];
