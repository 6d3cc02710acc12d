import type { z } from 'zod';
import type { Json, JsonObject } from '../values/json.ts';
import { Agent } from './agent.ts';
import type { Handler } from './attempt.ts';
import { Repository } from './repository.ts';
import { Approvals, Runs, Workflow } from './runs.ts';
import type { Abortable, Applied, Edge, Message, QueryReply, Session, TokenRequest, User } from './shapes.ts';
import { type Connection, Transport, toJson } from './transport.ts';
import { Worker, type WorkerOptions } from './worker.ts';

/** A zod object. Asking for `z.ZodObject` would have tsc compare two copies of zod, until it gives up. */
export interface ObjectSchema {
  _zod: { def: { type: 'object' }; input: unknown; output: unknown };
  meta(): object | undefined;
}

/** Sends nothing until it is used. */
export function connect(connection: Connection): Client {
  return new Client(connection);
}

export class Client {
  readonly runs: Runs;
  readonly approvals: Approvals;
  readonly #transport: Transport;

  constructor(connection: Connection) {
    this.#transport = new Transport(connection);
    this.runs = new Runs(this.#transport);
    this.approvals = new Approvals(this.#transport);
  }

  /** Takes YAML or JSON text, a document or an array of documents. All or nothing. */
  apply(documents: string | object, { dryRun, signal }: Abortable & { dryRun?: boolean } = {}): Promise<Applied> {
    const body = typeof documents === 'string' ? documents : toJson(documents);
    return this.#transport.call('POST', ['definitions'], { body, query: { dry_run: dryRun }, signal });
  }

  repository<Schema extends ObjectSchema>(
    entity: Schema,
  ): Repository<Schema['_zod']['input'], Schema['_zod']['output']>;
  repository<Fields extends object = JsonObject>(name: string): Repository<Fields, Fields>;
  repository(entity: ObjectSchema | string): Repository<unknown, unknown> {
    return new Repository(this.#transport, entity as z.ZodObject | string);
  }

  agent<Schema extends ObjectSchema>(agent: Schema): Agent<Schema['_zod']['output']>;
  agent<Output = Json>(name: string): Agent<Output>;
  agent(agent: ObjectSchema | string): Agent<unknown> {
    return new Agent(this.#transport, agent as z.ZodObject | string);
  }

  workflow<Input extends object = object, Output = unknown>(name: string): Workflow<Input, Output> {
    return new Workflow(this.#transport, name);
  }

  /** Starts to take the `work` steps of a queue. What the handler returns is the step's result. */
  worker<Input = JsonObject>(queue: string, handler: Handler<Input>, options?: WorkerOptions): Worker<Input> {
    return new Worker(this.#transport, queue, handler, options);
  }

  /** Runs P8QL, which only reads. */
  query<Row = JsonObject>(query: string, { signal }: Abortable = {}): Promise<QueryReply<Row>> {
    return this.#transport.post(['query'], { query }, { signal, repeatable: true });
  }

  me({ signal }: Abortable = {}): Promise<User & { tenant_id: string; permissions: string[] }> {
    return this.#transport.call('GET', ['me'], { signal });
  }

  readonly sessions = {
    list: (options?: Abortable): AsyncGenerator<Session, void> => this.#transport.list(['sessions'], options),
    messages: (session: string, options?: Abortable & { branch?: string }): AsyncGenerator<Message, void> =>
      this.#transport.list(['sessions', session, 'messages'], options),
    delete: (session: string, { signal }: Abortable = {}): Promise<void> =>
      this.#transport.call('DELETE', ['sessions', session], { signal }),
  };

  readonly edges = {
    save: (edges: Edge[], { signal }: Abortable = {}): Promise<{ saved: number }> =>
      this.#transport.post(['edges'], edges, { signal, repeatable: true }),
    list: (filter?: Abortable & { name?: string }): AsyncGenerator<Required<Edge> & { owner_id: string }, void> =>
      this.#transport.list(['edges'], filter),
    delete: ({ from, relation, to }: Edge, { signal }: Abortable = {}): Promise<void> =>
      this.#transport.call('DELETE', ['edges'], { query: { from, relation, to }, signal }),
  };

  readonly users = {
    /** The reply has the user's first key, which is shown only here. */
    create: (
      user: { name: string; tenant?: string; roles?: string[] },
      { signal }: Abortable = {},
    ): Promise<User & { key: string }> => this.#transport.post(['users'], user, { signal }),
    list: (filter?: Abortable & { tenant?: string }): AsyncGenerator<User, void> =>
      this.#transport.list(['users'], filter),
  };

  readonly tokens = {
    /** For a browser: it reaches these agents and its user's sessions only. */
    create: (
      request: TokenRequest,
      { signal }: Abortable = {},
    ): Promise<{ token: string; expires_at: string; user: string }> =>
      this.#transport.post(['tokens'], request, { signal }),
  };
}
