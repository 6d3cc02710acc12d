import { messageOf } from '../../values/errors.ts';
import type { JsonObject } from '../../values/json.ts';
import { validatorFor } from '../../values/json-schema.ts';
import { LIMITS } from '../../values/limits.ts';
import type { CompiledStep, StepKind } from '../compiled.ts';
import { secondsOf } from '../duration.ts';
import type { Task } from './schema.ts';
import type { Site } from './site.ts';

export type Policy = Pick<
  CompiledStep,
  'max_attempts' | 'backoff_seconds' | 'max_backoff_seconds' | 'timeout_seconds' | 'rate_key' | 'output_schema'
>;

/** A task as it was written, and where. */
export type Written = [Task, Site];

const DEFAULT_TIMEOUTS: Partial<Record<StepKind, number>> = { rest: 30, embed: 30, tool: 30, agent: 600, work: 30 };
const CALLS: StepKind[] = ['rest', 'embed', 'agent', 'tool'];
const KINDS_WITH = {
  timeout: [...CALLS, 'work', 'signal'],
  output_schema: [...CALLS, 'work', 'signal'],
  rate_key: [...CALLS, 'work'],
};
const WHY_NOT = {
  timeout: "the database's own statement timeout limits what runs inside Postgres",
  output_schema: 'only a result that comes from outside Postgres is checked',
  rate_key: 'only outbound calls and work are rate limited',
};

export function defaultPolicy(kind: StepKind): Policy {
  return {
    max_attempts: 3,
    backoff_seconds: 1,
    max_backoff_seconds: 60,
    timeout_seconds: DEFAULT_TIMEOUTS[kind] ?? null,
    rate_key: null,
    output_schema: null,
  };
}

/** Later layers override earlier ones, as a matrix's template does its matrix. */
export async function compilePolicy(kind: StepKind, layers: Written[]): Promise<Policy> {
  const policy = defaultPolicy(kind);
  for (const [task, site] of layers) {
    for (const key of ['timeout', 'output_schema', 'rate_key'] as const) {
      if (task[key] === undefined || KINDS_WITH[key].includes(kind)) continue;
      site.at(key).report(`a ${kind} step has no ${key}: ${WHY_NOT[key]}`);
    }
    const { retry = {}, timeout, rate_key, output_schema } = task;
    if (retry.attempts) policy.max_attempts = retry.attempts;
    if (retry.backoff !== undefined) policy.backoff_seconds = secondsOf(retry.backoff);
    if (retry.max_backoff !== undefined) policy.max_backoff_seconds = secondsOf(retry.max_backoff);
    if (timeout !== undefined) policy.timeout_seconds = checkTimeout(kind, secondsOf(timeout), site.at('timeout'));
    if (rate_key) policy.rate_key = site.at('rate_key').link('rate_limit', rate_key);
    if (output_schema) policy.output_schema = await checkSchema(output_schema, site.at('output_schema'));
  }
  return { ...policy, max_backoff_seconds: Math.max(policy.max_backoff_seconds, policy.backoff_seconds) };
}

function checkTimeout(kind: StepKind, seconds: number, site: Site): number {
  if (seconds === 0) site.report('must be more than zero');
  if (CALLS.includes(kind) && seconds > LIMITS.callSeconds) {
    site.report(`is over the limit of ${LIMITS.callSeconds} seconds for one call; use a work step for a longer job`);
  }
  return seconds;
}

export async function checkSchema(schema: JsonObject, site: Site): Promise<JsonObject> {
  await validatorFor(schema).catch((error) => site.report(`is not valid JSON Schema: ${messageOf(error)}`));
  return schema;
}
