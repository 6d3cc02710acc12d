// The work that every contender does.
export const SQL_STEPS = 10;
export const HTTP_STEPS = 5;
export const FAN_OUT = 1000;
/** A matrix's default concurrency. */
export const CALLS_AT_ONCE = 100;
/** One after another, so a turn has a model call more than this. */
export const TOOL_CALLS = 3;
/** The question, each call and its result, and the answer. */
export const MESSAGES_A_TURN = 2 + 2 * TOOL_CALLS;
export const WINDOW_MESSAGES = 40;
/** This product's pool size, which each peer's pools get too. */
export const CONNECTIONS = 20;

/** Every workflow's. */
export const INPUT = { n: 1 };

export const PROMPT = 'You answer questions about orders.';
export const QUESTION = 'Where are my three orders?';
export const ANSWER = 'All three are on their way.';
/** The model answers this without a tool. */
export const GREETING = 'Good morning.';
/** The model answers this after one call of `help`. */
export const HELP_QUESTION = 'Which tool finds invoices?';
export const TOOL = { name: 'shop__lookup', description: 'Looks up an order.' };

export const EFFECTS_TABLE = 'create schema bench; create table bench.effects (step int not null)';

/** What one run of each must have done. */
export const EFFECTS = {
  'sql-chain': { rows: SQL_STEPS, calls: 0, modelCalls: 0 },
  'http-chain': { rows: 0, calls: HTTP_STEPS, modelCalls: 0 },
  'http-fan-out': { rows: 0, calls: FAN_OUT, modelCalls: 0 },
  turn: { rows: 0, calls: TOOL_CALLS, modelCalls: TOOL_CALLS + 1 },
};

export type Job = keyof typeof EFFECTS;

/** The outputs that are checked, for jobs that have one. */
export const OUTPUTS: Partial<Record<Job, unknown>> = { 'http-fan-out': FAN_OUT, turn: ANSWER };

export const range = (length: number): number[] => Array.from({ length }, (_, n) => n);

/** How a job is asked for over HTTP. The peers serve the same paths. */
export function requestFor(job: Job, session: string): { path: string; body: string } {
  return job === 'turn'
    ? { path: '/v1/agents/Clerk/turns', body: JSON.stringify({ input: QUESTION, session }) }
    : { path: `/v1/workflows/${job}/runs?wait=60&steps=false`, body: JSON.stringify({ input: INPUT }) };
}
