// A stand-in for a model, for the example and the tests. A script decides every reply; nothing here is deployed.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { messageOf } from '../packages/values/errors.ts';
import { type JsonObject, parseJson, writeJson } from '../packages/values/json.ts';
import { anthropic } from './scripted-model/anthropic.ts';
import { openaiChat } from './scripted-model/openai-chat.ts';
import { countWords, type Embedder, embeddings } from './scripted-model/openai-embeddings.ts';
import { openaiResponses } from './scripted-model/openai-responses.ts';
import {
  BadRequest,
  type Conversation,
  jsonOrText,
  refuseIf,
  type Script,
  type ScriptedReply,
  type ScriptedRequest,
  type Utterance,
  type WireFormat,
} from './scripted-model/script.ts';

export type { Script, ScriptedReply, ScriptedRequest };

export interface ScriptedModel {
  /** The `base_url` for the three OpenAI APIs. */
  url: string;
  anthropicUrl: string;
  /** Every request that was not refused, in order. Embeddings are listed too, though the script is not asked. */
  requests: ScriptedRequest[];
  close(): Promise<void>;
}

const FORMATS: Record<string, WireFormat<never>> = {
  '/v1/chat/completions': openaiChat,
  '/v1/responses': openaiResponses,
  '/v1/messages': anthropic,
};

export async function startScriptedModel(script: Script, embedder: Embedder = countWords): Promise<ScriptedModel> {
  const requests: ScriptedRequest[] = [];

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = parseJson(await readText(incoming)) as JsonObject;
    const received = { model: String(body.model), headers: incoming.headers as Record<string, string>, body };
    if (incoming.url === '/v1/embeddings') {
      const vectors = await embeddings(body as never, embedder);
      requests.push({ ...received, api: 'openai-embeddings', system: '', messages: [], tools: [] });
      return sendJson(response, 200, vectors);
    }
    const format = FORMATS[incoming.url ?? ''];
    if (!format) return sendError(response, { status: 404, message: `no API at ${incoming.url}` });
    const request = { ...received, api: format.api, ...checked(format.read(body as never)) };
    requests.push(request);

    const reply = await script(request);
    if (reply.error) return sendError(response, reply.error);
    const { whole, events } = format.write(utter(reply, request), body as never);
    if (!body.stream) return sendJson(response, 200, whole);
    const broken = [...events.slice(0, 3), ...(reply.breaks === 'error' ? [format.errorEvent] : [])];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of reply.events ?? (reply.breaks ? broken : events)) {
      response.write(`${'type' in event ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end(format === openaiChat && !reply.breaks ? 'data: [DONE]\n\n' : '');
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error: unknown) =>
      sendError(response, { status: error instanceof BadRequest ? 400 : 500, message: messageOf(error) }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url: `${origin}/v1`,
    anthropicUrl: origin,
    requests,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** Refuses what every real API refuses, and names the tool behind each result. */
function checked(conversation: Conversation): Conversation {
  const { tools, messages } = conversation;
  refuseIf(tools.length > 128, 'tools: at most 128 are allowed');
  refuseIf(new Set(tools.map(({ name }) => name)).size < tools.length, 'tools: names must be unique');
  for (const { name } of [...tools, ...messages.flatMap(({ calls = [] }) => calls)]) {
    refuseIf(!/^[\w-]{1,64}$/.test(name), `"${name}" is not a valid tool name`);
  }
  const open = new Map<string | undefined, string>();
  const requireAnswered = (): void => refuseIf(open.size, `no result follows the tool call ${[...open.keys()]}`);
  for (const message of messages) {
    if (message.role === 'tool') {
      Object.assign(message, { name: open.get(message.callId), result: jsonOrText(message.text) });
      refuseIf(!open.delete(message.callId), `the tool result ${message.callId} answers no call`);
    } else {
      requireAnswered();
      for (const { id, name } of message.calls ?? []) open.set(id, name);
    }
  }
  requireAnswered();
  return conversation;
}

function utter({ answer, thinking, stop, ...reply }: ScriptedReply, request: ScriptedRequest): Utterance {
  let { text = '', calls: wanted = [] } = reply;
  if (answer !== undefined) {
    if (request.tools.some(({ name }) => name === 'final_answer')) {
      wanted = [...wanted, { name: 'final_answer', arguments: answer }];
    } else text = writeJson(answer);
  }
  const calls = wanted.map(({ name, arguments: given = {} }) => ({
    id: `call_${randomUUID().slice(0, 8)}`,
    name,
    arguments: typeof given === 'string' ? given : writeJson(given),
  }));
  const tokens = (value: unknown): number => Math.ceil(writeJson(value).length / 4);
  return { text, calls, thinking, stop, inputTokens: tokens(request.body), outputTokens: tokens([text, calls]) };
}

function sendError(response: ServerResponse, error: NonNullable<ScriptedReply['error']>): void {
  const { status, code, headers, message = 'scripted error' } = error;
  const type = status < 500 ? 'invalid_request_error' : 'api_error';
  const body = { type: 'error', error: { type, code, message } };
  sendJson(response, status, error.inList ? [body] : body, headers);
}

function sendJson(response: ServerResponse, status: number, body: object, headers?: Record<string, string>): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(writeJson(body));
}
