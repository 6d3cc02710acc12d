import { type CallToolResult, createMcpHandler, Server } from '@modelcontextprotocol/server';
import { approximate, type JsonObject, writeJson } from '../../values/json.ts';
import { explain } from '../replies.ts';
import type { Call } from '../route.ts';
import { callTool } from './calls.ts';
import { listTools } from './tools.ts';

/** Answers one message with a server made for it, so any process can take the next. */
export function serveMcp(call: Call, message: JsonObject): Promise<Response> {
  const handler = createMcpHandler(() => serverFor(call), {
    // On Lambda a response does not end before its turn does, and only an event can be read before the end.
    responseMode: 'sse',
    // A subscription would hold a Lambda open, and nothing is ever published to it.
    maxSubscriptions: 0,
  });
  return handler.fetch(call.request, { parsedBody: message });
}

function serverFor(call: Call): Server {
  const server = new Server({ name: 'percolate-serverless', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', ({ params }) =>
    listTools(call.database, params?.cursor).catch((error) => {
      // The SDK would pass on a message that is meant for the log.
      throw new Error(explain(error).detail);
    }),
  );
  server.setRequestHandler('tools/call', async ({ params }) => {
    try {
      const { value, isError } = await callTool(call, params.name, (params.arguments ?? {}) as JsonObject);
      return { ...resultOf(value), isError };
    } catch (error) {
      return { content: [{ type: 'text', text: explain(error).detail }], isError: true };
    }
  });
  return server;
}

/** Clients round a long number in structured content, so a value that holds one goes as text alone. */
function resultOf(value: object): CallToolResult {
  const text = writeJson(value);
  const isExact = writeJson(approximate(value)) === text;
  return { content: [{ type: 'text', text }], ...(isExact && { structuredContent: value }) };
}
