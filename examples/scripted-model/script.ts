import { createHash } from 'node:crypto';
import { type Json, type JsonObject, parseJson, writeJson } from '../../packages/values/json.ts';

export interface SeenCall {
  id: string;
  name: string;
  arguments: Json;
}

export interface SeenMessage {
  role: 'user' | 'assistant' | 'tool';
  text: string;
  /** An assistant's. */
  calls?: SeenCall[];
  /** For a tool's result: the call that it answers, that tool's name, and the text parsed when it is JSON. */
  callId?: string;
  name?: string;
  result?: Json;
}

export interface SeenTool {
  name: string;
  description?: string;
  parameters: JsonObject;
}

/** A chat request, the same whichever API carried it. */
export interface Conversation {
  system: string;
  messages: SeenMessage[];
  tools: SeenTool[];
}

export interface ScriptedRequest extends Conversation {
  api: 'openai-chat' | 'openai-responses' | 'anthropic' | 'openai-embeddings';
  model: string;
  headers: Record<string, string>;
  /** As it came over the wire. */
  body: JsonObject;
}

export interface ScriptedReply {
  text?: string;
  /** Arguments given as a string are sent as they are, so they can be broken. */
  calls?: { name: string; arguments?: Json }[];
  /** A structured answer: a call of `final_answer` when that tool is offered, and JSON text otherwise. */
  answer?: Json;
  /** Sent with a signature, which is checked when it comes back. */
  thinking?: string;
  stop?: 'length' | 'refusal' | 'pause';
  /** Breaks the stream after HTTP 200, with an error event or without a word. */
  breaks?: 'error' | 'silently';
  /** Stream events to send as they are, in place of all the above. */
  events?: JsonObject[];
  /** With `inList`, the body is a list of one error, as Gemini's is. */
  error?: { status: number; message?: string; code?: string; headers?: Record<string, string>; inList?: boolean };
}

export type Script = (request: ScriptedRequest) => ScriptedReply | Promise<ScriptedReply>;

/** A reply with nothing left to decide. */
export interface Utterance extends Pick<ScriptedReply, 'thinking' | 'stop'> {
  text: string;
  calls: { id: string; name: string; arguments: string }[];
  inputTokens: number;
  outputTokens: number;
}

/** One API's way to write requests and replies. */
export interface WireFormat<Body> {
  api: ScriptedRequest['api'];
  read(body: Body): Conversation;
  write(reply: Utterance, body: Body): { whole: object; events: object[] };
  errorEvent: object;
}

/** What the real API would answer with HTTP 400. */
export class BadRequest extends Error {}

export function refuseIf(condition: unknown, message: string): void {
  if (condition) throw new BadRequest(message);
}

export function signatureOf(...parts: unknown[]): string {
  return createHash('sha256').update(writeJson(parts)).digest('base64');
}

/** Two halves, which may part an emoji or a number as a real stream does. */
export function pieces(text: string): string[] {
  const middle = Math.ceil(text.length / 2);
  return [text.slice(0, middle), text.slice(middle)].filter(Boolean);
}

export function jsonOrText(text: string): Json {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

export function textOf(content: string | readonly object[] | null | undefined): string {
  if (typeof content === 'string') return content;
  return (content ?? []).map((part) => ('text' in part ? part.text : '')).join('');
}
