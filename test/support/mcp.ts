import { Readable } from 'node:stream';
import { WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js';
import { createServer } from '@modelcontextprotocol/server-everything/dist/server/index.js';
import { startService } from './http-service.ts';

/** A `fetch` handler as a handler for `startService`. */
export function serveFetch(handler) {
  return async ({ method, path, headers, body }) => {
    const response = await handler(
      new Request(`http://127.0.0.1${path}`, { method, headers, body: body || undefined }),
    );
    const stream = response.body ? Readable.fromWeb(response.body) : undefined;
    return { status: response.status, headers: Object.fromEntries(response.headers), body: stream };
  };
}

/** The reference MCP server. Its own starter would listen on every interface. */
export async function startReferenceServer() {
  const transports = new Map();
  const cleanups = [];
  async function connect() {
    const { server, cleanup } = createServer();
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => void transports.set(id, transport),
    });
    cleanups.push(cleanup);
    await server.connect(transport);
    return transport;
  }
  const service = await startService(
    serveFetch(async (request) => {
      const transport = transports.get(request.headers.get('mcp-session-id')) ?? (await connect());
      return transport.handleRequest(request);
    }),
  );
  return {
    url: service.url,
    close() {
      for (const cleanup of cleanups) cleanup();
      return service.close();
    },
  };
}
