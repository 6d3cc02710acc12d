import { type Route, route } from '../route.ts';
import { AnyObject } from '../schemas.ts';

export const mcpRoutes: Route[] = [
  route({
    method: 'post',
    path: '/v1/mcp',
    summary: 'Use your agents, workflows and P8QL as the tools of an MCP server',
    body: AnyObject.describe('One JSON-RPC message.'),
    streams: true,
    handle: async (call) => (await import('../mcp/server.ts')).serveMcp(call, call.body),
  }),
  route({
    method: 'get',
    path: '/v1/mcp',
    summary: 'Tell older MCP clients, with a 405, that there is no stream to open',
    handle: () => new Response(null, { status: 405, headers: { allow: 'POST' } }),
  }),
];
