import type { Specs } from '../compiled.ts';

/** A tool or a delegate, as the spec of a step that calls it on the agent's terms. */
export type PlannedAction = Specs['tool'] | Specs['agent'];

/** What the agent that writes a plan could do anyway. */
export interface PlanRights {
  actions: PlannedAction[];
  entities?: string[];
}

export const PLAN_LIMITS = { steps: 20, rows: 100, concurrency: 10, timerDays: 7 } as const;
