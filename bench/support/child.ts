// Processes that answer their parent's questions, one at a time.
import { fork, type Serializable } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';

/** A child's whole environment, so that no real key or tracing setting reaches a peer. */
const env = {
  NODE_ENV: 'production',
  PEERS_FETCH: process.env.PEERS_FETCH,
  DO_NOT_TRACK: '1',
  LANGSMITH_TRACING: 'false',
  MASTRA_TELEMETRY_DISABLED: '1',
  MASTRA_AUTO_REFRESH_PROVIDERS: 'false',
  AWS_EC2_METADATA_DISABLED: 'true',
};

export interface Child {
  ask<Answer>(question: Serializable): Promise<Answer>;
  close(): Promise<void>;
}

export async function startChild(file: URL, nodeFlags: string[] = []): Promise<Child> {
  // Its output goes to standard error, to keep the report clean.
  const child = fork(file, { env, execArgv: nodeFlags, stdio: ['ignore', 2, 2, 'ipc'] });
  const exited = once(child, 'exit');
  const next = async <Answer>(): Promise<Answer> => {
    const death = exited.then(([code]) => Promise.reject(new Error(`${file.pathname} ended with code ${code}`)));
    return (await Promise.race([once(child, 'message'), death]))[0];
  };
  await next();
  return {
    ask(question) {
      child.send(question);
      return next();
    },
    async close() {
      if (child.connected) child.disconnect();
      await exited;
    },
  };
}

/** The child's side. It ends with its parent, and a failure ends it. */
export function answerParent<Question>(answer: (question: Question) => unknown): void {
  process.on('message', async (question) => process.send?.(await answer(question as Question)));
  process.on('disconnect', () => process.exit());
  process.send?.('ready');
}

export async function listen(listener: RequestListener): Promise<string> {
  const server = createServer({ keepAliveTimeout: 600_000 }, listener);
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
