import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { AdminConnection, Driver, Row } from './database.ts';
import { StatementKilled } from './errors.ts';

export type ThreadRequest =
  { action: 'query' | 'script'; login: string; sql: string; parameters?: (string | null)[] } | { action: 'close' };

interface ThreadReply {
  rows?: Row[];
  error?: { message: string; code?: string };
}

const SUPERUSER = 'postgres';

/**
 * PGlite has one connection, blocks its thread and ignores statement_timeout. So it runs in a thread of its own, takes
 * one request at a time, and is restarted from its folder when a statement overruns.
 */
export class EmbeddedPostgres {
  readonly #dataDir: string;
  #thread: Worker | undefined;
  #lastRequest: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(dataDir: string) {
    this.#dataDir = dataDir;
  }

  admin(): AdminConnection {
    return {
      query: (sql, parameters) => this.#enqueue({ action: 'query', login: SUPERUSER, sql, parameters }),
      script: async (sql) => void (await this.#enqueue({ action: 'script', login: SUPERUSER, sql })),
      close: async () => {},
    };
  }

  driver(login: string, timeoutSeconds: number): Driver {
    return {
      cancelsStatements: false,
      query: (sql, parameters) => this.#enqueue({ action: 'query', login, sql, parameters }, timeoutSeconds),
      close: () => this.close(),
    };
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    const closing = this.#enqueue({ action: 'close' });
    this.#closed = true;
    await closing.finally(() => this.#stop());
  }

  #enqueue(request: ThreadRequest, timeoutSeconds?: number): Promise<Row[]> {
    if (this.#closed) return Promise.reject(new Error('the database is closed'));
    const reply = this.#lastRequest.then(() => this.#send(request, timeoutSeconds));
    this.#lastRequest = reply.catch(() => {});
    return reply;
  }

  async #send(request: ThreadRequest, timeoutSeconds?: number): Promise<Row[]> {
    this.#thread ??= await this.#start();
    const watchdog = new AbortController();
    const timer = timeoutSeconds && setTimeout(() => watchdog.abort(), timeoutSeconds * 1000);
    let reply: ThreadReply;
    try {
      this.#thread.postMessage(request);
      [reply] = await once(this.#thread, 'message', { signal: watchdog.signal });
    } catch (error) {
      await this.#stop();
      throw watchdog.signal.aborted ? new StatementKilled(`ran longer than the limit of ${timeoutSeconds} s`) : error;
    } finally {
      clearTimeout(timer);
    }

    if (!reply.error) return reply.rows ?? [];
    if (reply.error.code) throw Object.assign(new Error(reply.error.message), { code: reply.error.code });
    // No SQLSTATE: WebAssembly itself failed, and Postgres's memory cannot be trusted.
    await this.#stop();
    throw new StatementKilled(`brought the embedded database down (${reply.error.message})`);
  }

  async #start(): Promise<Worker> {
    const thread = new Worker(new URL('./embedded-thread.js', import.meta.url), {
      workerData: { dataDir: this.#dataDir },
      execArgv: [],
    });
    await once(thread, 'message');
    return thread;
  }

  async #stop(): Promise<void> {
    await this.#thread?.terminate();
    this.#thread = undefined;
  }
}
