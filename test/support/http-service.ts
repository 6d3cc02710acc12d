import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { writeJson } from '../../packages/values/json.ts';

export interface SeenRequest {
  method: string;
  /** As it was sent, with its query string. */
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface ServiceReply {
  status?: number;
  headers?: OutgoingHttpHeaders;
  json?: unknown;
  body?: string | Uint8Array | Readable;
}

/** `hang` never answers, and `reset` drops the connection. */
type Answer = ServiceReply | 'hang' | 'reset';
export type ServiceHandler = (request: SeenRequest) => Answer | Promise<Answer>;

export interface Service {
  url: string;
  requests: SeenRequest[];
  close(): Promise<void>;
}

/** An HTTP server on loopback that records what it is sent. */
export async function startService(handler: ServiceHandler): Promise<Service> {
  const requests: SeenRequest[] = [];
  const server = createServer(async (incoming, outgoing) => {
    try {
      const { method = '', url: path = '', headers } = incoming;
      const request = { method, path, headers, body: await text(incoming) };
      requests.push(request);
      const answer = await handler(request);
      if (answer === 'hang') return;
      if (answer === 'reset') return void incoming.socket.resetAndDestroy();
      const isJson = answer.json !== undefined;
      outgoing.writeHead(answer.status ?? 200, {
        ...(isJson && { 'content-type': 'application/json' }),
        ...answer.headers,
      });
      if (answer.body instanceof Readable) await pipeline(answer.body, outgoing);
      else outgoing.end(isJson ? writeJson(answer.json) : answer.body);
    } catch (error) {
      if (!outgoing.headersSent) outgoing.writeHead(500).end(String(error));
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
