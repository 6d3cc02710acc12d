import type { ContenderName } from './arena.ts';
import type { Load } from './load.ts';

export interface Workload {
  about: string;
  load: Omit<Load, 'seconds'>;
  peers: ContenderName[];
  /** Times the speed of the fastest peer whose name starts with `against`. */
  target: { against: string; must: number; goal: number };
}

const GRAPHILE = 'graphile-worker keeps no history, and its caller hears of the end of a run in memory.';

export const WORKLOADS = {
  'sql-chain': {
    about: `10 chained SQL inserts, 16 runs at once. Percolate's steps share a commit, under row-level security, while the peers commit each one. DBOS uses plain steps, which like jobs may repeat an insert after a crash. ${GRAPHILE}`,
    load: { job: 'sql-chain', width: 16 },
    peers: ['DBOS, steps', 'graphile-worker'],
    target: { against: 'DBOS', must: 5, goal: 10 },
  },
  'http-chain': {
    about: `5 chained HTTP calls, 32 runs at once. ${GRAPHILE}`,
    load: { job: 'http-chain', width: 32 },
    peers: ['DBOS, steps', 'graphile-worker'],
    target: { against: 'DBOS', must: 3, goal: 7 },
  },
  'http-fan-out': {
    about: `A fan-out of 1,000 HTTP calls and a join, one run at a time. ${GRAPHILE} Its join counts in memory too. "No engine" makes the calls and stores nothing.`,
    load: { job: 'http-fan-out', width: 1 },
    peers: ['DBOS, steps', 'graphile-worker', 'No engine'],
    target: { against: 'graphile-worker', must: 2, goal: 4 },
  },
  turn: {
    about:
      'The first turn of a session, with 3 HTTP tool calls one after another and 4 streamed model calls, 16 at once. Mastra saves when the turn ends; the others save as they go.',
    load: { job: 'turn', width: 16 },
    peers: ['LangGraph', 'Mastra'],
    target: { against: 'LangGraph', must: 2, goal: 4 },
  },
  'long-session': {
    about:
      "The same turn after 200 others (10 with --quick), with windows of 40 messages. Percolate takes those turns, and writes summaries as it goes. A peer's history is copies of one real turn, saved in one call.",
    load: { job: 'turn', width: 16, aged: true },
    peers: ['LangGraph', 'Mastra'],
    target: { against: 'Mastra', must: 3, goal: 6 },
  },
} satisfies Record<string, Workload>;
