// The process that a contender runs in.
import { json } from 'node:stream/consumers';
import { answerParent, listen } from '../support/child.ts';
import { type Job, range } from './jobs.ts';
import { agedSession, drive, type Load } from './load.ts';

export interface Setting {
  databaseUrl: string;
  serviceUrl: string;
}

export interface Contender {
  /** Each makes one run, and gives its output once it has ended. */
  jobs: Partial<Record<Job, (session: string) => Promise<unknown>>>;
  /** Gives a session this many turns of history. */
  age?(session: string, turns: number): Promise<void>;
  /** Waits for what its runs left going on in the background. */
  settle?(): Promise<void>;
  /** Its own HTTP API. One that has none is put behind a bare `node:http` server, with no authentication. */
  address?: { url: string; key: string };
}

export interface Usage {
  cpuMs: number;
}

export type Question = { open: Setting } | { load: Load } | { age: { sessions: number; turns: number } } | 'usage';

export function host(open: (setting: Setting) => Promise<Contender>): void {
  let contender: Contender;
  const run = (job: Job, session: string): Promise<unknown> =>
    contender.jobs[job]?.(session) ?? Promise.reject(new Error(`this contender has no ${job}`));

  const serve = (): Promise<string> =>
    listen(async (request, response) => {
      const { session } = (await json(request)) as { session: string };
      const [, , kind, name] = String(request.url).split('/');
      const output = await run(kind === 'agents' ? 'turn' : (name as Job), session);
      response.setHeader('content-type', 'application/json').end(JSON.stringify({ status: 'succeeded', output }));
    });

  answerParent(async (question: Question) => {
    if (question === 'usage') {
      await contender.settle?.();
      const { user, system } = process.cpuUsage();
      return { cpuMs: (user + system) / 1000 } satisfies Usage;
    }
    if ('load' in question) return drive(question.load, (session) => run(question.load.job, session));
    if ('age' in question) {
      const { sessions, turns } = question.age;
      return Promise.all(range(sessions).map((lane) => contender.age?.(agedSession(lane), turns)));
    }
    contender = await open(question.open);
    return contender.address ?? { url: await serve(), key: 'none' };
  });
}
