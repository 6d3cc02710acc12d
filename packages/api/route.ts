import type { z } from 'zod';
import type { Routines } from '../database/database.ts';
import type { Engine } from '../engine/engine.ts';
import type { Trouble } from './replies.ts';

/** The user whose key came with the request. */
export interface Caller {
  id: string;
  name: string;
  tenant_id: string;
  tenant: string;
  roles: string[];
  permissions: string[];
  /** Only a token has them: the agents that it may ask. */
  agents?: string[];
}

/** What a request touches, for the check of a token. */
export interface Reach {
  agent?: string;
  run?: string;
  session?: string;
  /** Fields that overrule the agent's definition, which a token may not set. */
  overrides?: Record<string, unknown>;
}

/** What a request is served within. A server that stays up has no deadline, and nothing to wait for. */
export interface Invocation {
  /** In epoch milliseconds. */
  deadline: number;
  /** Work that has to end before the invocation does, even when the client has gone. */
  waitUntil(work: Promise<unknown>): void;
}

type Placeholders<Path> = Path extends `${string}{${infer Name}}${infer Rest}` ? Name | Placeholders<Rest> : never;

/** What a handler is given. `params`, `query` and `body` have passed the route's schemas. */
export interface Call<Path = string, Query = unknown, Body = unknown> {
  params: Record<Placeholders<Path>, string>;
  query: Query;
  body: Body;
  caller: Caller;
  /** Routines, run as the caller. */
  database: Routines;
  engine: Engine;
  /** For its headers, and for `readText` where the body is not JSON. */
  request: Request;
  invocation: Invocation;
}

export type Sender = Pick<Call, 'caller' | 'database'>;

export interface Route<Path extends string = string, Query = unknown, Body = unknown> {
  method: 'get' | 'post' | 'put' | 'delete';
  /** With placeholders as OpenAPI writes them: `/v1/runs/{id}`. */
  path: Path;
  summary: string;
  /** A path that does not fit is a 404. */
  params?: z.ZodObject;
  query?: z.ZodType<Query> & z.ZodObject;
  /** A JSON body. An empty one is read as `{}`. */
  body?: z.ZodType<Body>;
  /** For /openapi.json only: the media types of a body that the handler reads itself. */
  accepts?: string[];
  /** For /openapi.json only: the request headers that the handler reads. */
  headers?: z.ZodObject;
  /** For /openapi.json only. */
  reply?: z.ZodType;
  /** For /openapi.json only: the reply is a stream of server-sent events. */
  streams?: true;
  /** In place of a problem document, for the clients of another protocol. */
  errorReply?(trouble: Trouble): Response;
  /** Opens the route to tokens. A list has to filter by `caller.agents` itself. */
  reach?(call: Call<Path, Query, Body>): Reach;
  /**
   * Saves a round trip by starting from a remembered caller, whose key may have been revoked and whose roles may have
   * changed. Only for a handler whose first effect is a call of `database`, which checks the key: give the engine that
   * too, and not `caller.id`.
   */
  quick?: true;
  /** 200 unless given. */
  status?: 201 | 204;
  /** Returns the value to send as JSON, or a whole `Response`. Throws a `Refusal` to say no. */
  handle(call: Call<Path, Query, Body>): unknown;
}

/** Gives a handler the types of its own path and schemas. */
export function route<Path extends string, Query, Body>(definition: Route<Path, Query, Body>): Route {
  return definition as Route;
}
