import { startChild } from './child.ts';

export interface Counts {
  /** To the HTTP service. */
  calls: number;
  /** To the model, in turns. Summaries are counted apart. */
  modelCalls: number;
  summaries: number;
  /** In all of `modelCalls` together. */
  messages: number;
}

export interface CountingService {
  url: string;
  /** What has come since this was last asked. */
  takeCounts(): Promise<Counts>;
  close(): Promise<void>;
}

/** An HTTP service and a model that both answer at once, in a process of their own. */
export async function startCountingService(): Promise<CountingService> {
  const child = await startChild(new URL('service-process.ts', import.meta.url));
  return { url: await child.ask('url'), takeCounts: () => child.ask('counts'), close: child.close };
}
