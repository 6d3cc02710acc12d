import { oneOf } from '../shape.ts';
import { agent } from './agent.ts';
import type { Kind } from './kind.ts';
import { model } from './model.ts';
import { rateLimit } from './rate-limit.ts';
import { schedule } from './schedule.ts';
import { skill } from './skill.ts';
import { toolServer } from './tool-server.ts';
import { workflow } from './workflow.ts';

const kinds = { model, toolserver: toolServer, agent, skill, workflow, schedule, rate_limit: rateLimit };

export type KindName = keyof typeof kinds;

/** A new kind of definition is a file in this folder and an entry here. */
export const KINDS: Record<KindName, Kind> = kinds;

export function isKind(value: unknown): value is KindName {
  return typeof value === 'string' && Object.hasOwn(KINDS, value);
}

export function kindHint(given: unknown): string {
  return oneOf(Object.keys(KINDS), given);
}
