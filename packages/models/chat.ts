// The one shape that every chat API is translated to. Messages are stored as they stand here.
import type { CompiledModel } from '../definitions/compiled.ts';
import { Refusal } from '../values/errors.ts';
import { isJsonObject, type Json, type JsonObject, readJson } from '../values/json.ts';
import type { Connection } from './connection.ts';

export interface ToolCall {
  id: string;
  name: string;
  /** JSON text as the model wrote it, which may be empty or broken. Read it with `argumentsOf`. */
  arguments: string;
}

export interface Usage {
  /** Cached tokens included. */
  input_tokens: number;
  cached_input_tokens: number;
  output_tokens: number;
}

export interface UserMessage {
  role: 'user';
  text: string;
}

export interface Reply {
  role: 'assistant';
  text: string;
  calls: ToolCall[];
  /** `length` is a reply cut off at a token limit, and `pause` one that goes on when it is sent back. */
  stop: 'end' | 'length' | 'refusal' | 'pause';
  /** Who wrote it, as `API:MODEL`. */
  model: string;
  usage: Usage;
  /** Thinking, signatures and whatever else its author wants back unchanged. No other model is sent it. */
  opaque?: Json;
}

export interface ToolResult {
  role: 'tool';
  call_id: string;
  text: string;
  is_error: boolean;
}

export type Message = UserMessage | Reply | ToolResult;

export interface ToolOffer {
  name: string;
  description: string;
  parameters: JsonObject;
}

export interface ChatRequest {
  system: string;
  tools: ToolOffer[];
  messages: Message[];
}

export type Delta =
  | { type: 'text'; text: string }
  | { type: 'thinking'; text: string }
  | { type: 'call'; call_id: string; name: string }
  | { type: 'arguments'; call_id: string; text: string };

/** The reply that was streaming has failed: its deltas are void, and any that follow are those of a new reply. */
export type Discard = { type: 'discard' };

export type ChatModel = (request: ChatRequest, emit: (event: Delta | Discard) => void) => Promise<Reply>;

/** What an API's file makes of a stream, or nothing when the stream ended before the reply did. */
export type Streamed = Omit<Reply, 'role' | 'model'> | undefined;

export type ChatApi = (
  model: CompiledModel,
  request: ChatRequest,
  connection: Connection,
  emit: (delta: Delta) => void,
) => Promise<Streamed>;

/** Throws a `Refusal` that says what is wrong with them. */
export function argumentsOf(call: ToolCall): JsonObject {
  const value = readJson(call.arguments.trim() || '{}', 'the argument text');
  if (!isJsonObject(value)) throw new Refusal('invalid', 'the arguments must be a JSON object');
  return value;
}

/** Servers refuse a history that holds broken arguments. The call's result has told the model about them. */
export function resendableArguments(call: ToolCall): JsonObject {
  try {
    return argumentsOf(call);
  } catch {
    return {};
  }
}

/** OpenAI's APIs have no flag for a call that failed. */
export function resultText({ text, is_error }: ToolResult): string {
  return is_error ? `Error: ${text}` : text;
}

export function usageOf(input?: number | null, cached?: number | null, output?: number | null): Usage {
  return { input_tokens: input ?? 0, cached_input_tokens: cached ?? 0, output_tokens: output ?? 0 };
}
