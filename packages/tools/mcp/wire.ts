import { createParser } from 'eventsource-parser';
import type { Outbound, OutboundReply } from '../../outbound/outbound.ts';
import { Failure } from '../../values/errors.ts';
import { isJsonObject, type JsonObject, parseJson, readJson, writeJson } from '../../values/json.ts';
import { objectOf } from '../openapi/nodes.ts';

/** An MCP server, as one tenant reaches it. */
export interface Endpoint {
  url: URL;
  credentialRef?: string;
  outbound: Outbound;
  signal: AbortSignal;
  /** For each reply. */
  maxBytes: number;
  idempotencyKey?: string;
}

/** Each SDK client counts from 0, and several may share a session, in which no id may be used twice. */
let lastId = 0;

/**
 * The SDK's `fetch`. Each message is an ordinary outbound call, and so is guarded, bounded and redacted, and no stream
 * outlives it. The SDK reads and writes JSON with doubles, so arguments and results go around it.
 */
export class Wire {
  /** Sent in place of the SDK's rounded copy. */
  toolArguments: JsonObject | undefined;
  /** What the last request was answered with, as the server wrote it. */
  result: JsonObject | undefined;
  /** The last reply, when its status was not a success. */
  refusal: OutboundReply | undefined;
  readonly #endpoint: Endpoint;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  readonly fetch = async (
    _url: string | URL,
    { method = 'GET', headers, body }: RequestInit = {},
  ): Promise<Response> => {
    // A GET opens a stream for the server's own messages, which nobody would be there to read.
    if (method === 'GET') return new Response(null, { status: 405 });
    const message = typeof body === 'string' ? objectOf(parseJson(body)) : undefined;
    const id = message?.id === undefined ? undefined : ++lastId;
    const reply = await this.#send(method, new Headers(headers), message && { ...message, id });
    this.refusal = reply.status >= 300 ? reply : undefined;
    if (this.refusal) return new Response(reply.text, { status: reply.status });
    if (id === undefined) return new Response(null, { status: 202 });

    const answer = answerIn(reply);
    this.result = isJsonObject(answer.result) ? answer.result : undefined;
    const session = reply.headers['mcp-session-id'];
    return new Response(writeJson({ ...answer, id: message?.id }), {
      headers: { 'content-type': 'application/json', ...(session && { 'mcp-session-id': session }) },
    });
  };

  #send(method: string, given: Headers, message?: Partial<JsonObject>): Promise<OutboundReply> {
    const { url, credentialRef: ref, outbound, signal, maxBytes, idempotencyKey } = this.#endpoint;
    const headers = Object.fromEntries(given);
    if (message?.method === 'tools/call') {
      message.params = { ...objectOf(message.params), arguments: this.toolArguments ?? {} };
      if (idempotencyKey) headers['idempotency-key'] = idempotencyKey;
    }
    const body = message && writeJson(message);
    return outbound.send({ url, method, headers, body, credential: ref ? { ref } : undefined, maxBytes, signal });
  }
}

/** The reply's one JSON-RPC response. In a stream it follows any progress and log messages. */
function answerIn({ headers, text }: OutboundReply): JsonObject {
  const streamed = /^text\/event-stream/i.test(headers['content-type'] ?? '');
  const texts = streamed ? [] : [text];
  if (streamed) createParser({ onEvent: ({ data }) => texts.push(data) }).feed(text);
  const answer = texts
    .filter((one) => /^\s*\{/.test(one))
    .map((one) => objectOf(readJson(one, 'the reply')))
    .find((message) => 'result' in message || 'error' in message);
  if (answer) return answer;
  const fault = streamed ? 'the stream ended before its answer' : 'the reply is not an MCP message';
  throw new Failure(fault, { retryable: streamed, uncertain: true });
}
